from fromnode_graphs.findings.text import ms_text, size_text


def test_a_size_that_rounds_up_to_the_next_unit_is_written_in_that_unit():
    assert [*map(size_text, (0, 1023, 1024, 2**20 - 1, 2**41))] == ["0 B", "1,023 B", "1 KiB", "1 MiB", "2,048 GiB"]


def test_a_short_time_is_not_written_as_zero():
    assert [*map(ms_text, (0, 0.00012, 0.0123, 123.4))] == ["0.000 ms", "0.000120 ms", "0.012 ms", "123 ms"]
