import logging


def test_spans_reach_the_logger_without_any_text(store, caplog):
    with caplog.at_level(logging.DEBUG, logger="memcore"):
        store.add("The walrus sleeps")
        store.search("walrus")
    spans = {record.span: record for record in caplog.records}
    assert (spans["add"].span_parent, spans["rank"].span_parent) == (None, "search")
    assert spans["search"].counts == {"queries": 1, "hits": 1}
    for record in caplog.records:
        assert (record.name, record.levelno) == ("memcore", logging.DEBUG)
        assert record.milliseconds >= 0
        assert "walrus" not in repr(vars(record))


def test_nothing_is_logged_above_debug(store, caplog):
    with caplog.at_level(logging.INFO, logger="memcore"):
        store.add("The walrus sleeps")
    assert caplog.records == []
