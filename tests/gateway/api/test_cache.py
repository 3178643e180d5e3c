"""Redis may save work, and may never change an answer."""

import signal

import pytest
import redis

from captioner_svc.model import CaptionModel
from encoder_svc.model import TextModel
from skycaption import Client
from tests.support.pictures import picture
from tests.support.processes import redis_server


@pytest.fixture
def cached(client, archive, tmp_path, monkeypatch):
    """Redis's process and contents, a way to ask a new client that uses it, and the answers given without it."""
    for number in range(4):
        client.add(picture(number), id=str(number))

    def answers(asked):
        added = asked.add(picture(9), id="new", captions=["a flooded quarry"])
        hits = asked.search("flooded boats"), asked.search(image=picture(1))
        asked.delete(added)
        return hits

    def ask():
        with Client.local(archive) as fresh:
            return answers(fresh)

    expected = answers(client)
    with redis_server(tmp_path) as (process, url):
        monkeypatch.setenv("SKYCAPTION_REDIS_URL", url)
        yield process, redis.Redis.from_url(url), ask, expected


def test_a_warm_cache_gives_the_same_answers_without_the_models(cached, monkeypatch, client):
    _, store, ask, expected = cached
    assert ask() == expected
    for model in (CaptionModel, TextModel):
        monkeypatch.delattr(model, "__init__")
    assert ask() == expected
    keys = store.keys()
    assert {key.split(b":")[2] for key in keys} == {b"Description", b"EncodedText", b"EncodedQuery"}
    assert all(client.status().fingerprint.encode() in key and store.ttl(key) > 0 for key in keys)


@pytest.mark.parametrize("fault", ["garbage", "swapped", "wrong type", "paused", "killed"])
def test_a_faulty_redis_changes_no_answer(cached, fault):
    process, store, ask, expected = cached
    ask()
    keys = sorted(store.keys())
    values = store.mget(keys)
    for key, value, neighbours in zip(keys, values, values[1:] + values[:1], strict=True):
        if fault == "wrong type":
            store.delete(key)
            store.lpush(key, value)
        elif fault in ("garbage", "swapped"):
            store.set(key, neighbours if fault == "swapped" else value[:-1] + bytes([value[-1] ^ 1]))
    if fault in ("paused", "killed"):
        process.send_signal(signal.SIGSTOP if fault == "paused" else signal.SIGKILL)
    assert ask() == expected
