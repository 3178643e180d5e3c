from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skycaption.errors import InvalidInputError
from skycaption_lab.data.collection import Sample, load_collection
from skycaption_lab.data.datasets import Record
from skycaption_lab.data.splits import given_split, random_split, read_split, split_as_json


def sample(name, **fields):
    return Sample(Record(str(name), "line 1", **fields), Path(), ())


def test_the_papers_split_is_60_10_30_whatever_the_order_of_rows():
    samples = [sample(number) for number in range(100)]
    split, backwards = random_split(samples, 0), random_split(samples[::-1], 0)
    assert [len(split.train), len(split.val), len(split.test)] == [60, 10, 30]
    assert {99 - row for row in backwards.test} == set(split.test) != set(random_split(samples, 1).test)


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.integers(1, 30), min_size=4, max_size=12), st.integers(0, 99))
def test_groups_stay_together_and_no_part_is_empty(sizes, seed):
    samples = [sample((group, n), group=str(group)) for group, size in enumerate(sizes) for n in range(size)]
    split = random_split(samples, seed)
    groups = [{samples[row].record.group for row in rows} for rows in (split.train, split.val, split.test)]
    assert all(groups)
    assert sum(map(len, groups)) == len(sizes)
    assert sorted(split.train + split.val + split.test) == list(range(len(samples)))


def test_validation_is_taken_from_training_images_and_never_from_test():
    split = given_split([sample(number, split="test" if number < 5 else None) for number in range(25)], 0)
    assert (split.test, len(split.val), len(split.train)) == ([0, 1, 2, 3, 4], 2, 18)


def test_a_saved_split_is_read_back_for_its_own_data_only(tmp_path):
    samples, path = [sample(number) for number in range(20)], tmp_path / "split.json"
    path.write_text(split_as_json(random_split(samples, 3), samples))
    assert read_split(path, samples) == random_split(samples, 3)
    with pytest.raises(InvalidInputError, match="lacks '19'"):
        read_split(path, samples[:-1])


@pytest.mark.parametrize("group_by", ["Flight", r"(\w)_\d"])
def test_groups_come_from_a_field_or_from_the_name(tmp_path, group_by):
    names = ["a_1.jpg", "a_2.jpg", "b_1.jpg"]
    for name in names:
        (tmp_path / name).touch()
    (tmp_path / "captions.csv").write_text("image,caption,flight\n" + "".join(f"{n},pond,{n[0]}\n" for n in names))
    assert [each.record.group for each in load_collection(tmp_path, None, group_by).samples] == ["a", "a", "b"]
