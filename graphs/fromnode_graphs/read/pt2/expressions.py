"""A closed grammar for symbolic sizes. torch hands them to sympify, which evaluates any Python."""

import ast
import functools
import re
import warnings

from fromnode_graphs import limits
from fromnode_graphs.errors import BadInputError, quoted

_SYMBOL = re.compile(r"(s|u|i|f|zf|zuf)[0-9]{1,9}")
_DECIMAL = re.compile(r"-?[0-9]{1,40}(\.[0-9]{0,40})?(e[+-]?[0-9]{1,3})?")
_CONSTANTS = {"true": "True", "false": "False", "oo": "inf", "int_oo": "inf"}
_ASSUMPTIONS = {"integer", "real", "positive", "nonnegative", "negative", "nonpositive", "finite", "commutative"}

_SUM, _PRODUCT, _POWER, _ATOM = 2, 3, 4, 5
_INFIX = {
    "Add": (" + ", _SUM),
    "Mul": ("*", _PRODUCT),
    "FloorDiv": ("//", _PRODUCT),
    "CleanDiv": ("//", _PRODUCT),
    "Mod": ("%", _PRODUCT),
    "PythonMod": ("%", _PRODUCT),
    "Rational": ("/", _PRODUCT),
    "IntTrueDiv": ("/", _PRODUCT),
    "FloatTrueDiv": ("/", _PRODUCT),
    "Pow": ("**", _POWER),
    "PowByNatural": ("**", _POWER),
    "FloatPow": ("**", _POWER),
    "Equality": (" == ", 1),
    "Eq": (" == ", 1),
    "Unequality": (" != ", 1),
    "Ne": (" != ", 1),
    "LessThan": (" <= ", 1),
    "StrictLessThan": (" < ", 1),
    "GreaterThan": (" >= ", 1),
    "StrictGreaterThan": (" > ", 1),
    "And": (" & ", 0),
    "Or": (" | ", 0),
}
_OPERATORS: dict[type[ast.AST], tuple[str, int]] = {
    ast.Add: _INFIX["Add"],
    ast.Sub: (" - ", _SUM),
    ast.Mult: _INFIX["Mul"],
    ast.Div: _INFIX["Rational"],
    ast.FloorDiv: _INFIX["FloorDiv"],
    ast.Mod: _INFIX["Mod"],
    ast.Pow: _INFIX["Pow"],
    ast.BitAnd: _INFIX["And"],
    ast.BitOr: _INFIX["Or"],
    ast.LtE: _INFIX["LessThan"],
    ast.Lt: _INFIX["StrictLessThan"],
    ast.GtE: _INFIX["GreaterThan"],
    ast.Gt: _INFIX["StrictGreaterThan"],
}
_FUNCTIONS = {
    *("Abs", "CeilDiv", "CeilToInt", "ExprCondPair", "FloorToInt", "Identity", "IsNonOverlappingAndDenseIndicator"),
    *("LShift", "Max", "Min", "ModularIndexing", "Not", "Piecewise", "RShift", "RoundDecimal", "RoundToInt"),
    *("ToFloat", "TruncToFloat", "TruncToInt", "Where", "ceiling", "floor", "Tuple"),
    *("BitwiseFn_bitwise_and", "BitwiseFn_bitwise_or", "OpaqueUnaryFn_sqrt", "OpaqueUnaryFn_log2"),
}

Printed = tuple[str, int]


class _OutsideGrammarError(Exception):
    pass


def _join(operator: tuple[str, int], operands: list[Printed]) -> Printed:
    sign, level = operator
    parts = []
    for position, (text, inner) in enumerate(operands):
        loose = inner < level or (inner == level and (level == _POWER or (position > 0 and sign != " + ")))
        parts.append(f"({text})" if loose else text)
    return sign.join(parts).replace("+ -", "- "), level


def _number(text: str) -> Printed:
    return text, _PRODUCT if text.startswith("-") else _ATOM


def _literal(name: str, text: str, keywords: list[ast.keyword]) -> Printed:
    """Symbol and Float are the only places where a string may stand."""
    options = {word.arg: word.value.value if isinstance(word.value, ast.Constant) else None for word in keywords}
    if len(options) == len(keywords):
        if name == "Symbol" and _SYMBOL.fullmatch(text):
            if all(option in _ASSUMPTIONS and isinstance(value, bool) for option, value in options.items()):
                return text, _ATOM
        elif name == "Float" and _DECIMAL.fullmatch(text) and options in ({}, {"precision": 53}):
            return _number(text)
    raise _OutsideGrammarError


def _print(node: ast.expr, depth: int) -> Printed:
    if depth > limits.EXPRESSION_DEPTH:
        raise _OutsideGrammarError
    match node:
        case ast.Constant(value=bool() | int() | float() as value) if abs(value) < 2**200:
            return _number(repr(value))
        case ast.Name(id=name) if _SYMBOL.fullmatch(name) or name in _CONSTANTS:
            return _CONSTANTS.get(name, name), _ATOM
        case ast.UnaryOp(op=ast.USub() | ast.Invert() as sign, operand=operand):
            text, level = _print(operand, depth + 1)
            return ("-" if isinstance(sign, ast.USub) else "~") + (text if level > _PRODUCT else f"({text})"), _PRODUCT
        case ast.BinOp(left=left, op=sign, right=right) | ast.Compare(left=left, ops=[sign], comparators=[right]):
            if type(sign) in _OPERATORS:
                return _join(_OPERATORS[type(sign)], [_print(left, depth + 1), _print(right, depth + 1)])
        case ast.Tuple(elts=items):
            return f"({', '.join(_print(item, depth + 1)[0] for item in items)})", _ATOM
        case ast.Call(func=ast.Name(id=name), args=[ast.Constant(value=str() as text)], keywords=keywords):
            return _literal(name, text, keywords)
        case ast.Call(func=ast.Name(id=name), args=[_, *_] as args, keywords=[]):
            operands = [_print(arg, depth + 1) for arg in args]
            if name == "Integer" and len(operands) == 1:
                return operands[0]
            if name in _INFIX:
                return _join(_INFIX[name], operands)
            if name in _FUNCTIONS:
                return f"{name}({', '.join(text for text, _ in operands)})", _ATOM
    raise _OutsideGrammarError


@functools.lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[str, str]:
    try:
        if len(text) > limits.EXPRESSION_CHARACTERS or not text.isascii():
            raise _OutsideGrammarError
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval").body
        return _print(tree, 0)[0], ast.unparse(tree)
    except (_OutsideGrammarError, SyntaxError, ValueError, RecursionError, MemoryError):
        raise BadInputError(f"The size {quoted(text)} is not an arithmetic expression that fromnode knows.") from None


def readable(text: str) -> str:
    """`Mul(Integer(2), Symbol('s0'))` as `2*s0`. Raises BadInputError outside the grammar."""
    return _parse(text)[0]


def screened(text: str) -> str:
    """The expression written afresh from its checked syntax tree, safe to hand to sympify."""
    return _parse(text)[1]
