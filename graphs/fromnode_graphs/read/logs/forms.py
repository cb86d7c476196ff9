"""What ExecuTorch's runtime and its wrappers say, by what it means."""

_OP = r"(?P<op>\w+::\w+(?:\.\w+)?)"
_CODE = r"0[xX]:?(?P<code>[0-9a-fA-F]{1,2})\b"
_N, _SECOND, _THIRD = (rf"(?P<{name}>\d{{1,19}})" for name in ("number", "second", "third"))
_NAME = r"(?P<name>\w{1,200})"
_METHOD = r"(?P<name>[\w.]{1,200})"
# From 1.6 on, Python's exception repeats the log's lines with "; " between them.
_IN_LINE = r"(?:(?!; )[^\n])"

ERROR_NAMES = {
    0x01: "Internal",
    0x02: "InvalidState",
    0x03: "EndOfMethod",
    0x04: "AlreadyLoaded",
    0x10: "NotSupported",
    0x11: "NotImplemented",
    0x12: "InvalidArgument",
    0x13: "InvalidType",
    0x14: "OperatorMissing",
    0x15: "RegistrationExceedingMaxKernels",
    0x16: "RegistrationAlreadyRegistered",
    0x20: "NotFound",
    0x21: "MemoryAllocationFailed",
    0x22: "AccessFailed",
    0x23: "InvalidProgram",
    0x24: "InvalidExternalData",
    0x25: "OutOfResources",
    0x30: "DelegateInvalidCompatibility",
    0x31: "DelegateMemoryAllocationFailed",
    0x32: "DelegateInvalidHandle",
}

# Each pattern starts with plain words, which are searched for first: that is ten times as fast.
OWN_FORMS = {
    "kernel_failed": [rf"KernelCall failed at instruction \d+:{_N} in operator {_OP}\.?(?:: {_CODE})?"],
    "delegate_failed": [rf"CALL_DELEGATE execute failed at instruction {_N}(?:: {_CODE})?"],
    "missing_operator": [rf"Missing operator: \[{_N}\] {_OP}"],
    "kernel_not_found": [rf"kernel '{_OP}\.?' not found"],
    "missing_backend": [rf"Backend {_NAME} is not registered"],
    "backend_init": [
        rf"Init failed for backend {_NAME}(?:: {_CODE})?",
        rf"Failed to load data for backend {_NAME}",
        rf"Failed to get compile specs for backend {_NAME}",
    ],
    "node_refused": [rf"Failed to create (?P<name>[\w ]{{1,60}}?) node {_N},? with code: (?P<rest>\w+)"],
    "tensor_refused": [r"Failed to define tensor \d+ with code: (?P<rest>\w+)"],
    "xnnpack_setup": [
        r"XNN Runtime creation failed with code: (?P<rest>\w+)",
        r"XNN Subgraph creation failed with code: (?P<rest>\w+)",
    ],
    "xnnpack_unsupported": [r"XNN Initialize failed with code", r"Failed to initialize, XNNPACK status"],
    "xnnpack_shapes": [
        r"Reshape Input Tensor Failed with code",
        r"Propagating input shapes failed with code",
        r"Failed to resize output tensor for XNNExecutor",
    ],
    "xnnpack_run": [
        r"XNN Runtime invoke failed with code: (?P<rest>\w+)",
        r"Setting up the runtime failed with code: (?P<rest>\w+)",
    ],
    "xnnpack_scheme": [
        r"Unhandled Quantization Parameters",
        r"Only int8_t is supported for dq_datatype",
        r"Dynamic quantization (?:can only|of tensor is only)",
        r"Unsupported datatype for per channel group quantization",
    ],
    "xnnpack_rank": [r"XNNPACK backend accepts tensors with at most \d+ dims"],
    "qnn_refused": [rf"Failed to validate op {_NAME}"],
    "input_size": [
        rf"Error resizing tensor at input {_N}",
        rf"Error setting input {_N}",
        rf"Input {_N} of method '\w{{1,200}}' has rank",
    ],
    "input_dtype": [
        rf"Input {_N} has unexpected scalar type: expected {_NAME} but was (?P<rest>\w+)",
        rf"Input {_N} of method '[\w.]{{1,200}}' has dtype (?P<rest>\w+) but(?: the method expects {_NAME})?",
    ],
    "input_kind": [rf"Input {_N} was expected to have type {_NAME} but was (?P<rest>\w+)"],
    "input_value": [rf"The {_N}-th input of method should have the same value as the input_evalue"],
    "input_layout": [rf"Input {_N} for method [\w.]{{1,200}} should be contiguous or channels-last"],
    "input_count": [
        rf"Invalid number of inputs provided\. Expected {_N}, but got {_SECOND}",
        rf"Method '\w{{1,200}}' takes {_N} inputs, but got {_SECOND}",
        rf"Input index \({_SECOND}\) must be less than the number of inputs in method \({_N}\)",
        rf"input size: {_SECOND} does not match method input size: {_N}",
    ],
    "input_unset": [rf"Input {_N} has not been set"],
    "input_buffer": [
        rf"Tensor dimensions\(elements number: {_N}\) inconsistent with buffer capacity {_SECOND}",
        rf"Inconsistent data capacity:{_SECOND} and shape number elements:{_N}",
    ],
    "input_data": [
        rf"Error (?:copying|sharing) tensor data at input {_N}",
        rf"Input {_N}: n(?:umel|bytes) overflowed",
    ],
    "no_such_value": [
        r"out of range\. num_(?:inputs|outputs): \d",
        r"output_idx: \d+ > num_outputs",
        r"output index: \d+ is out of range",
        r"utput type: \w+ is not (?:a )?tensor",
        r"Tag: \d+ (?:in|out)put: \d+ is not Tensor",
    ],
    "input_type_in_app": [r"Unknown Tensor jdtype", r"Unsupported input EValue type code", r"Unsupported python type"],
    "rank": [
        rf"Attempted to change the tensor rank which is immutable: old={_N}, new={_SECOND}",
        rf"ValueError: Input \d+ of method '\w{{1,200}}' has rank {_SECOND}, but the method expects rank {_N}",
    ],
    "resize": [rf'Attempted to resize a (?P<rest>(?:static|bounded) tensor(?:(?!"){_IN_LINE}){{0,200}})'],
    "dim_orders": [r"input tensors have different dim orders"],
    "dim_order": [r"Expected tensor to have (?P<rest>default or channels last|default|channels last) dim order"],
    "unhandled_dtype": [r"Unhandled dtype (?P<name>\w+) for (?P<rest>[\w:.]+)"],
    "output_planned": [rf"Output {_N} is memory planned, or is a constant"],
    "output_room": [
        r"buffer size: \d+ is smaller th[ae]n (?:expected tensor|the largest output) size",
        r"The given array is not large enough to hold all",
        r"output size: \d+ is not equal to method output size",
    ],
    "no_data": [r"external_data_map is null", r"Cannot retrieve external tensor with fqn"],
    "no_named_data": [
        r"Failed to get constant data for key \S+ from named_data_map",
        r"Failed to load constant data for key",
        r"Failed to get metadata for key",
    ],
    "cut_off": [
        rf"offset {_N} \+ size {_SECOND} > (?:file_)?size_ {_THIRD}",
        rf"Expected file size from extended header is {_N}, actual file size from data loader is {_THIRD}",
        rf"Program data size {_THIRD} is too small",
    ],
    "data_cut_off": [
        rf"Expected {_N} from flat_tensor header, received {_THIRD}",
        rf"FlatTensor data size {_THIRD} is too small",
    ],
    "other_format": [
        r"Program identifier '(?P<rest>[^\n]{0,16}?)' != expected '(?P<name>ET)",
        r"FlatTensor identifier '(?P<rest>[^\n]{0,16}?)' != expected '(?P<name>FT)",
    ],
    "old_file": [r"constant_buffer path, which is disabled", r"constant_buffer path is disabled"],
    "new_file": [
        r"Unknown KernelTypes value",
        r"Invalid or unsupported ScalarType",
        r"XNNPACK Delegate Serialization Format version identifier",
        r"schema version \d+ is newer than the highest this runtime supports",
    ],
    "unbounded": [r"Fully dynamic tensor shapes not yet supported"],
    "rank_too_large": [rf"Tensor rank too large {_N} > {_SECOND}"],
    "arena": [
        rf"Memory allocation failed: {_N}B requested(?: \(adjusted for alignment\), {_SECOND}B available)?",
        rf"offset_bytes \(\d+\) \+ size_bytes \(\d+\) >= allocator size \({_SECOND}\)",
    ],
    "no_arena": [r"HierarchicalAllocator must not be null", r"HierarchicalAllocator is null"],
    "device_memory": [
        r"Failed to allocate device memory for buffer",
        r"No allocator registered for device type",
        r"Device memory buffers are not yet compatible",
        r"Planned-buffer copy needs host memory",
    ],
    "registered_twice": [r"Re-registering (?P<rest>\w+::[\w.]+), from"],
    "too_many_kernels": [r"The total number of kernels to be registered is larger than the limit"],
    "endless": [r"Instruction execution limit \(\d+\) exceeded"],
    "not_loaded": [r"until method has been initialized", r"Method already initialized, or previously failed"],
    "in_progress": [
        r"Method execution is in progress",
        r"Inputs can not be set mid execution",
        r"Cannot reset until EndOfMethod",
        r"XNNExecutor::\w+ called concurrently",
        r"Cannot destroy module while method is executing",
    ],
    "no_method": [
        rf"No method named '{_METHOD}' in program",
        rf"method {_METHOD} does not exist for this module",
        rf"no such method in program: {_METHOD}",
    ],
    "unopened": [r"Cannot load [\w ]{1,40}: (?P<rest>path (?:does not exist|is not a file|is not readable|is null))"],
    "no_native_library": [r'library "libexecutorch\w*\.so" not found', r"find DSO to load: libexecutorch"],
    "method": [
        rf"Method '{_METHOD}' takes \d+ inputs, but got",
        rf"of method '{_METHOD}' has rank",
        rf"for method '{_METHOD}' failed",
        rf"of method '{_METHOD}' has dtype",
        rf"Execution of method {_METHOD} failed",
        rf"Execution failed for method: {_METHOD}",
        rf"Failed to execute method {_METHOD}, error",
        rf"Failed to load method {_METHOD}, error",
    ],
    "error_code": [
        rf"Execution of method \S{{1,200}} failed with status {_CODE}",
        rf"ExecuTorch Error {_CODE}",
        rf"Native Error: {_CODE}",
        r"org\.pytorch\.executorch\.error[^\n]{0,3} [Cc]ode[= ](?P<decimal>\d{1,2})\b",
        r"org\.pytorch\.executorch\.error error (?P<decimal>\d{1,2})\b",
    ],
    "forward_failed": [r"Ensure the model input is correct"],
}

# Other programs say such things too, so these count only on a line that is not another's.
COMMON_FORMS = {
    "check": [rf"Check failed (?P<rest>\({_IN_LINE}{{0,300}})"],
    "assertion": [rf"In function \w+\(\), assert failed:? (?P<rest>{_IN_LINE}{{0,300}})"],
    "backend_unavailable": [rf"Backend {_NAME} is not available"],
    "input_unset": [rf"input {_N} is none"],
    "unopened": [
        r"Failed to open \S[^\n]{0,300}?: (?P<rest>[A-Z][\w ]{1,60}) \(\d+\)",
        r"Could not get length of [^\n]{1,300}?: (?P<rest>[A-Z][\w ]{1,60}) \(\d+\)",
        r"File name cannot be (?P<rest>empty)",
    ],
    "unread": [r"failed to read \d+ bytes at offset"],
    "not_locked": [r"mlock\(\w+, \d+\) failed"],
    "damaged": [
        r"erification failed; data may be truncated or corrupt",
        r"Program validation failed",
        r"eader may be corrupt",
        r"oot table offset \d+ is invalid",
        r"Failed to parse FlatTensor header",
        r"alformed PTD file",
    ],
    "no_arena": [r"hierarchical_allocator\.h:\d+\] \w? ?id \d+ >= \d"],
    "bad_shape": [r"Size must be non-negative, got", r"Overflow computing numel"],
    "misaligned": [rf"data \w+ must be aligned to {_N}"],
    "other_data": [
        r"Scalar type mismatch\. Expected",
        r"Dim mismatch\. Expected",
        r"Sizes mismatch\. Expected",
        r"Dim order (?:size )?mismatch\. Expected",
        r"not found in named data maps",
        r"Loaded \d+ bytes for a tensor of \d+ bytes",
    ],
    "duplicate_data": [r"Duplicate key (?P<rest>\S{1,200}?)(?:\.| in named data maps)"],
    "new_file": [r"Unhandled node type: ", r"Unhandled value type: ", r"Invalid instruction type \d"],
    "out_of_memory": [
        rf"Malloc failed to allocate {_N} bytes",
        rf"Failed to allocate {_N} bytes",
        rf"XNN weight cache failed to allocate {_N} bytes",
        rf"et_aligned_alloc\(\d+, {_N}\) failed",
        rf"mmap\(\.\.\., size={_N},",
    ],
    "method_pool": [
        r"Failed to allocate (?:values|input_set|external_constants|delegates|chains) array",
        r"Failed to allocate (?:instruction|MergedDataMap|PlatformMemoryAllocator)",
        r"allocate\(\) on zero-capacity allocator",
    ],
    "not_loaded": [r"Module has been destroyed", r"The model is currently not loaded"],
    "in_progress": [r"The model is currently generating"],
    "error_code": [
        *(rf"{word}(?i::? ?(?:code)?[:= ]{{0,3}}){_CODE}" for word in ("rror", "RROR", "status")),
        *(rf"{word}(?i:[ _]?code[:= ]{{1,3}})(?P<decimal>\d{{1,2}})\b(?!\.\d)" for word in ("rror", "RROR")),
        rf"Error::(?P<name>{'|'.join(ERROR_NAMES.values())})\b",
    ],
}

EXPORT_MARKS = (
    *("is not in Core ATen opset", "is not Aten Canonical", "Missing out variants", "mismatched dtypes"),
    *("was not decomposed or delegated", "data-dependent expression", "Constraints violated", "Original traceback"),
)
