import time

import pytest

from farms import all_that_is_in, build, contents, eventually, names, push, segments, stored_size
from logkiln_core.errors import InvalidError, LimitError, NotFoundError
from logkiln_server.upkeep.settings import Rule


def test_rm_frees_the_space_of_a_log_that_shares_a_segment(client, data, command):
    for project in ("kept", "doomed"):
        push(client, project, build(project, 0))
    client.compact()
    before = stored_size(data)
    assert command("rm", "doomed", "--dry-run").stdout == "doomed\n"
    assert names(client) == ["doomed", "kept"]
    assert client.rm(names=["doomed"]) == 1
    assert stored_size(data) < 0.6 * before
    assert b"doomed" not in all_that_is_in(data)
    assert contents(client) == {"kept": build("kept", 0)}
    client.rm(all=True)
    assert not segments(data)


def test_replaced_text_soon_leaves_a_segment_that_holds_many_other_logs(client, data, tmp_path):
    for number in range(20):
        (tmp_path / str(number)).write_bytes(b"harmless\n" if number else b"leaked words\n")
    client.push(tmp_path)
    client.compact()
    push(client, "0", b"harmless\n", replace=True)
    eventually(lambda: b"leaked words" not in all_that_is_in(data))
    assert list(contents(client).values()) == [b"harmless\n"] * 20


def test_nothing_changes_unless_logs_are_chosen(client):
    push(client, "a", b"text\n")
    for careless in (
        client.rm,
        client.expire,
        client.reredact,
        lambda: client.label({"k": "v"}),
        lambda: client.expire(name="a"),
        lambda: client.expire(keep_last=0),
        lambda: client.expire(older_than="0d"),
    ):
        with pytest.raises(InvalidError):
            careless()
    with pytest.raises(NotFoundError):
        client.rm(names=["a", "b"])
    assert client.rm(names=[]) == client.rm(name="") == 0
    assert names(client) == ["a"]


@pytest.mark.parametrize("rule", [{}, {"keep_last": 0}, {"older_than": "0s"}, {"keep_last": 1, "name": ""}])
def test_a_configured_rule_cannot_take_everything_by_accident(rule):
    with pytest.raises(ValueError, match=r"needs|must"):
        Rule(**rule)


def test_label(client, command):
    push(client, "a", b"text\n", labels={"old": "1", "kept": "2"})
    push(client, "b", b"text\n", redact="secrets")
    assert command("label", "a", "new=x=y", "--remove", "old").stdout == "a\n"
    assert [log.labels for log in client.ls(labels={"new": "x=y"})] == [{"kept": "2", "new": "x=y"}]
    assert not list(client.ls(labels={"old": "1"}))
    assert client.label({"kept": "2"}, all=True) == 1
    with pytest.raises(LimitError):
        client.label({str(number): "" for number in range(63)}, all=True)
    with pytest.raises(InvalidError, match="secret"):
        client.label({"password": "Xk4mQ9vLp2Zr7Tq"}, all=True)
    assert [len(log.labels) for log in client.ls()] == [2, 1]


def test_expire(client):
    for name, day, labels in [("a/1", 3, "p"), ("a/2", 1, "p"), ("a/3", 2, "q"), ("b/1", 4, "q"), ("b/2", 5, "")]:
        push(client, name, b"text\n", time=f"2020-01-0{day}", labels={"package": labels} if labels else {})

    def would_go(**rule):
        gone = []
        client.expire(dry_run=True, on_log=lambda log: gone.append(log.name), **rule)
        return gone

    assert would_go(older_than="1d") == []  # they have only just arrived
    assert would_go(keep_last=2) == ["a/1", "a/2", "a/3"]
    assert would_go(keep_last=1, per_label="package") == ["a/2", "a/3"]
    assert would_go(keep_last=1, per_folder=True) == ["a/2", "a/3", "b/1"]
    assert would_go(keep_last=1, older_than="1d") == []
    time.sleep(2)
    assert client.expire(older_than="1s", keep_last=1, labels={"package": "q"}) == 1
    assert names(client) == ["a/1", "a/2", "b/1", "b/2"]
