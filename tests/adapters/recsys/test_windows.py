"""From raw logs to windows."""

import gzip
import hashlib
import shutil
from collections import Counter
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from snrfloor import InputError
from snrfloor.adapters.recsys import rees46
from snrfloor.adapters.recsys.amazon import read_amazon
from snrfloor.adapters.recsys.clustered import cluster_hypotheses
from snrfloor.adapters.recsys.cohort import Cohort
from snrfloor.adapters.recsys.encoders import lsa
from snrfloor.adapters.recsys.interactions import read_interactions
from snrfloor.adapters.recsys.mind import read_mind
from snrfloor.adapters.recsys.rees46 import read_rees46
from snrfloor.analyses.she.blocks import id_pair, popularity, she_block
from snrfloor.analyses.she.cheap import cheap_features
from snrfloor.studies.papers.recommenders.prepare import embed
from tests import recsys_files as logs
from tests.recsys_files import event, impression


def windows_of(reader, path, **cohort):
    return reader(path, Cohort(**cohort)).items[0]


def assert_same(one, other):
    for field in fields(one):
        assert np.array_equal(getattr(one, field.name), getattr(other, field.name)), field.name


def features_of(windows, rows):
    """Everything that a policy or a ranker is given for these windows."""
    material = embed(windows, None, lsa(windows.items["text"].tolist()), 50)
    space, found = material.space, material.embedded
    she = she_block(space.cosines(space.windows.slate, found.facets), found.hypotheses.confidence)
    blocks = np.concatenate([popularity(windows), id_pair(windows), space.match(space.pooled), she], axis=-1)
    cheap = cheap_features(space, material.catalogue).to_numpy()
    return np.concatenate([cheap[rows].ravel(), blocks[rows][windows.slate[rows] >= 0].ravel()])


def test_mind_counts_every_dropped_row_by_reason(cli, tmp_path):
    odd = [("", "N1-1 N2-0"), ("N1", "N2 N3"), ("N1", "N2-0 N3-0"), ("N1", "N2-1"), ("N999", "N2-1 N3-0")]
    rows = logs.impressions(4) + [impression(9, *each) for each in odd]
    found = cli("data", "check", "mind", logs.write_mind(tmp_path / "mind", rows), "--json").json
    assert (found["rows"], found["eligible"], list(found["dropped"].values())) == (9, 4, [1] * 5)


def test_mind_takes_the_stride_and_the_cohort_and_keeps_clicks_under_the_cap(tmp_path):
    slate = " ".join(f"N{item}-{int(item in (97, 99))}" for item in range(100))
    folder = logs.write_mind(tmp_path / "mind", [impression(at, "N1 N2 N1 N3", slate) for at in range(20)])
    reading = read_mind(folder, Cohort(size=3, stride=5, longest=3))
    windows = reading.items[0]
    assert (reading.eligible, reading.dropped) == (4, {"skipped by the stride": 16})
    assert windows.ids.tolist() == [0, 5, 10]
    assert windows.slate.shape == (3, 40)
    assert windows.chosen.sum(axis=1).tolist() == [2, 2, 2]
    assert windows.items["text"].iloc[windows.history[0]].tolist() == [logs.title(item) for item in (2, 1, 3)]
    assert windows.lengths.tolist() == [4, 4, 4]
    assert windows.popularity[..., 0].max(axis=1).tolist() == [0, 5, 10]  # skipped rows count, and its own does not


def test_mind_reads_archives_bare_quotes_and_the_early_layout(tmp_path):
    rows = logs.impressions(12)
    plain = logs.write_mind(tmp_path / "plain", rows)
    news = (plain / "news.tsv").read_text().replace(logs.title(0), '"Quoted', 1)
    (plain / "news.tsv").write_text(news)
    wanted = windows_of(read_mind, plain)
    assert (wanted.items["text"][0], len(wanted.items)) == ('"Quoted', 120)
    assert_same(windows_of(read_mind, tmp_path / shutil.make_archive(tmp_path / "train", "zip", plain)), wanted)
    early = logs.write_mind(tmp_path / "early", [row.partition("\t")[2] for row in rows])
    (early / "news.tsv").unlink()
    (early / "news.tsv.gz").write_bytes(gzip.compress(news.replace("\n", "\r\n").encode("utf-16")))
    assert_same(windows_of(read_mind, early), wanted)


def test_changing_later_impressions_changes_no_feature_of_an_earlier_window(tmp_path):
    past = logs.impressions(60)[:30]
    at_once = [impression(99, "N5", row.split("\t")[-1], minute=29) for row in past]
    one, other = (
        windows_of(read_mind, logs.write_mind(tmp_path / "mind", past + future))
        for future in (logs.impressions(60)[30:], logs.impressions(90, seed=1)[30:] + at_once)
    )
    assert one.popularity[:30].any()
    assert features_of(one, slice(30)) == pytest.approx(features_of(other, slice(30)), abs=1e-9)
    assert features_of(one, slice(30, 31))[:5] != pytest.approx(features_of(other, slice(30, 31))[:5])


def test_a_windows_own_clicks_are_in_none_of_its_features(tmp_path):
    one, other = (
        windows_of(read_mind, logs.write_mind(tmp_path / "mind", [*logs.impressions(30), impression(30, "N1", slate)]))
        for slate in ("N2-1 N3-0 N4-0", "N2-0 N3-0 N4-1")
    )
    assert features_of(one, [30]) == pytest.approx(features_of(other, [30]), abs=1e-9)


def test_rees46_applies_one_length_and_one_horizon_to_both_classes(tmp_path):
    def views(name, start=0):
        return [event(name, start + second, product=second) for second in (0, 1, 2)]

    rows = [*views("buys"), event("buys", 602, "purchase"), *views("too late"), event("too late", 603, "purchase")]
    rows += [*views("same second"), event("same second", 2, "purchase"), *[event("repeats", 5)] * 3]
    rows += [*views("cut", 1000), *views("cut buyer", 1000), event("cut buyer", 1500, "purchase")]
    reading = read_rees46(logs.write_rees46(tmp_path / "log.csv", rows), Cohort())
    windows = reading.items[0]
    assert reading.dropped == {
        "a purchase falls inside the window": 1,
        "the file ends before the horizon does": 2,
        "the session is too short": 1,
    }
    assert sorted(windows.chosen[:, 0]) == [False, True]
    assert np.array_equal(*windows.history)  # the futures differ, and nothing else may
    assert np.array_equal(*windows.known)
    assert "9000000000000000001" in set(windows.items["category"])
    assert [caution.code for caution in reading.notes.cautions] == ["repeats"]
    assert "2 rows repeat" in reading.notes.warnings[0]


def test_rees46_takes_as_many_purchases_as_are_asked_for_and_are_there(tmp_path, monkeypatch):
    monkeypatch.setattr(rees46, "_ROWS_AT_ONCE", 70)
    path = logs.write_rees46(tmp_path / "log.csv", logs.sessions(120))
    in_all = windows_of(read_rees46, path).outcome.sum()
    natural = windows_of(read_rees46, path, size=60).outcome.sum()
    assert 5 < natural < 22 < in_all < 60
    for wanted, taken in ((5, natural), (22, 22), (60, in_all)):
        windows = windows_of(read_rees46, path, size=60, purchases=wanted)
        assert (len(windows), windows.outcome.sum()) == (60, taken)


def test_rees46_agrees_with_pandas_however_the_file_is_ordered_split_and_stored(tmp_path, monkeypatch, rng):
    rows = logs.sessions(80)
    path = logs.write_rees46(tmp_path / "log.csv", rows)
    wanted = windows_of(read_rees46, path, size=50)
    kinds = pd.read_csv(path).groupby("user_session")["event_type"].agg(list)
    every = windows_of(read_rees46, path)
    expected = sorted((each.count("cart"), "purchase" in each) for each in kinds if len(each) >= 3)
    assert sorted(zip(every.known[:, 0], every.chosen[:, 0], strict=True)) == expected
    monkeypatch.setattr(rees46, "_ROWS_AT_ONCE", 70)
    monkeypatch.setattr(rees46, "_BLOCK_CHARACTERS", 300)
    awkward = tmp_path / "it's [all] *'); DROP TABLE events; --.csv.gz"
    awkward.write_bytes(
        gzip.compress(b"A title\n" + logs.write_rees46(path, [*rng.permutation(rows), " ", ",,,,,,,,"]).read_bytes())
    )
    assert_same(windows_of(read_rees46, awkward, size=50), wanted)


def sorted_sessions(path, seed):
    """Each session's lot and its distinct events in order, with the sessions in the order of their lots."""
    events = pd.read_csv(path, dtype={"product_id": str}).drop_duplicates()
    events["time"] = (pd.to_datetime(events["event_time"]) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    events["action"] = events["event_type"].map(["view", "cart", "purchase"].index)
    events["lot"] = [hashlib.md5(f"{seed} {name}".encode()).digest()[:7:-1].hex() for name in events["user_session"]]
    return [(int(lot, 16), own) for lot, own in events.sort_values(["time", "action", "product_id"]).groupby("lot")]


@pytest.mark.parametrize(("length", "stride"), [(3, 1), (2, 2)])
def test_rees46_agrees_with_sorting_every_session_among_ties_and_repeats(tmp_path, monkeypatch, rng, length, stride):
    actions = rng.choice(["view", "cart", "purchase"], 900, p=[0.7, 0.2, 0.1])
    rows = [event(rng.integers(150), 100 * rng.integers(5), action, rng.choice([2, 9, 10])) for action in actions]
    path = logs.write_rees46(tmp_path / "log.csv", rows)
    sessions = sorted_sessions(path, seed=7)
    last = max(own["time"].max() for _, own in sessions)
    reasons = Counter()
    expected = []
    for lot, own in sessions:
        window = own[:length]
        ends = window["time"].max()
        bought = own["time"][own["event_type"] == "purchase"].min()
        if (lot >> 16) % stride:
            reasons["skipped by the stride"] += 1
        elif len(own) < length:
            reasons["the session is too short"] += 1
        elif bought <= ends:
            reasons["a purchase falls inside the window"] += 1
        elif ends + 120 > last:
            reasons["the file ends before the horizon does"] += 1
        else:
            expected.append((window["event_type"].tolist(), window["product_id"].nunique(), bought <= ends + 120))

    monkeypatch.setattr(rees46, "_ROWS_AT_ONCE", 300)
    monkeypatch.setattr(rees46, "_BLOCK_CHARACTERS", 2000)
    reading = read_rees46(path, Cohort(size=30, shortest=length, stride=stride, horizon_minutes=2), seed=7)
    windows = reading.items[0]
    assert (reading.eligible, reading.dropped) == (len(expected), reasons)
    assert f"{len(rows) - len(set(rows))} rows repeat" in reading.notes.warnings[0]
    found = zip(windows.actions.tolist(), windows.known[:, 1], windows.chosen[:, 0], strict=True)
    assert list(found) == expected[:30]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (event(1, 0).replace("2021", "soon"), "row 2, column 'event_time'"),
        (event(1, 0, "peek"), "row 2, column 'event_type': 'peek'"),
        (event(1, 0)[:40], "may have been cut off"),
    ],
)
def test_rees46_names_an_unreadable_row(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read_rees46(logs.write_rees46(tmp_path / "log.csv", [event(0, 0), row]), Cohort())


def test_every_amazon_release_and_own_tables_give_the_same_windows(tmp_path):
    rows = logs.reviews(40)
    first, *later = (
        windows_of(read_amazon, logs.write_amazon(tmp_path / str(year), rows + rows[:9] * (year == 2018), year))
        for year in (2014, 2018, 2023)
    )
    assert first.slate.shape == (40, 60)
    assert first.chosen.sum(axis=1).tolist() == [1] * 40
    assert not any(set(past) & set(slate) for past, slate in zip(first.history, first.slate, strict=True))
    assert first.items["text"][0] == f"{logs.title(0)} & more"
    dated = [(user, f"{item:04}", pd.Timestamp(16000 + day, unit="D"), "review") for user, item, day in rows]
    pd.DataFrame(dated, columns=["Customer", "item", "time", "action"]).to_csv(tmp_path / "interactions.csv")
    items = [(f"{n:04}", f"{logs.title(n)} & more", logs.TOPICS[n % 6], f"part{n % 4}") for n in range(90)]
    pd.DataFrame(items, columns=["item", "title", "category", "subcategory"]).to_parquet(tmp_path / "items.parquet")
    for windows in (*later, windows_of(read_interactions, tmp_path, columns={"user": "Customer"})):
        assert_same(windows, first)


def test_changing_later_reviews_changes_no_feature_of_an_earlier_window(tmp_path):
    past = logs.reviews(40)
    future = [(f"B{user}", item, day + 300) for user, item, day in logs.reviews(60, seed=1)]
    one, other = (
        windows_of(read_amazon, logs.write_amazon(tmp_path / "a", rows, 2014)) for rows in (past, past + future)
    )
    slates = [tuple(row) for row in other.slate]
    same = [slates.index(tuple(row)) for row in one.slate]
    assert features_of(one, slice(None)) == pytest.approx(features_of(other, same), abs=1e-9)


def test_the_last_bits_of_the_vectors_break_no_tie_between_clusters(tmp_path, rng):
    windows = windows_of(read_amazon, logs.write_amazon(tmp_path / "a", logs.reviews(40), 2014))
    titles = windows.items["text"].tolist()
    vectors = lsa(titles)(titles)
    exact = cluster_hypotheses(windows, vectors, 50)
    jittered = cluster_hypotheses(windows, vectors + 1e-15 * rng.normal(size=vectors.shape), 50)
    assert jittered.texts.tolist() == exact.texts.tolist()


def test_reviews_of_the_targets_own_day_are_neither_history_nor_negatives(tmp_path):
    rows = [*logs.reviews(0), ("A", 1, 1), ("A", 2, 2), ("A", 3, 9), ("A", 4, 9)]
    windows = windows_of(read_amazon, logs.write_amazon(tmp_path / "a", rows, 2014), candidates=87)
    assert windows.history.tolist() == [[1, 2]]
    assert len({3, 4} & set(windows.slate[0])) == 1
    assert windows.popularity[..., 0].max() == 1


@pytest.mark.parametrize("line", ["{user},{item:04},5.0,{time}", "{item:04},{user},5.0,{time}"])
def test_amazons_ratings_without_a_header_are_read_in_the_order_of_2014_or_2018(tmp_path, line):
    rows = [(f"A00000{user}", item, day) for user, item, day in logs.reviews(40)]
    folder = logs.write_amazon(tmp_path / "a", rows, 2014)
    expected = windows_of(read_amazon, folder)
    lines = [line.format(user=user, item=item, time=86400 * (16000 + day)) for user, item, day in rows]
    (folder / "reviews_Beauty.json").unlink()
    (folder / "ratings_Beauty.csv").write_text("\n".join(lines))
    assert_same(windows_of(read_amazon, folder), expected)


@pytest.mark.parametrize(("separator", "above"), [(",", ""), (";", "Beauty ratings\n\n")])
def test_amazons_ratings_table_reads_as_any_table_does(tmp_path, separator, above):
    rows = logs.reviews(40)
    folder = logs.write_amazon(tmp_path / "a", rows, 2023)
    expected = windows_of(read_amazon, folder)
    cells = [(f"Good{separator} cheap", user, f"{item:04}", 86400000 * (16000 + day)) for user, item, day in rows]
    table = pd.DataFrame(cells, columns=["note", "User_ID ", "parent_asin", "timestamp"])
    (folder / "Beauty.csv").write_text(above + table.to_csv(sep=separator, index=False) + 3 * separator)
    assert_same(windows_of(read_amazon, folder / "Beauty.csv"), expected)
    table.drop(columns="timestamp").to_csv(folder / "Beauty.csv", sep=separator)
    with pytest.raises(InputError, match=r"none of .*'timestamp'.* is among .*'parent_asin'"):
        read_amazon(folder / "Beauty.csv", Cohort())


def test_amazon_users_who_look_alike_are_pointed_out(tmp_path):
    rows = logs.reviews(3)
    assert not read_amazon(logs.write_amazon(tmp_path / "a", [*rows, ("A1 ", 5, 300)], 2014), Cohort()).notes.warnings
    reading = read_amazon(logs.write_amazon(tmp_path / "a", [*rows, ("a1", 5, 300)], 2014), Cohort())
    (caution,) = reading.notes.cautions
    assert (caution.code, caution.columns, reading.notes.warnings) == ("labels", ("user",), [caution.message])
    assert "'A1', 'a1'" in caution.message


def test_own_tables_are_read_in_the_encoding_that_the_cohort_names(tmp_path):
    title = "Чайник для дачи"
    items = pd.DataFrame({"item": range(90), "title": title})
    items.to_csv(tmp_path / "items.csv", index=False, encoding="cp1251")
    pd.DataFrame(logs.reviews(3), columns=["user", "item", "time"]).to_csv(tmp_path / "interactions.csv", index=False)
    assert set(windows_of(read_interactions, tmp_path, encoding="cp1251").items["text"]) == {title}


def test_amazon_files_with_a_part_missing_are_refused(tmp_path):
    folder = logs.write_amazon(tmp_path / "a", logs.reviews(3), 2014)
    (folder / "meta_Beauty.json.gz").write_text("")
    with pytest.raises(InputError, match="holds no products"):
        read_amazon(folder, Cohort())
    (folder / "reviews_Beauty.json").write_text('{"reviewerID": null, "asin": "1", "unixReviewTime": 1}')
    with pytest.raises(InputError, match="line 1: 'reviewerID' is null"):
        read_amazon(folder, Cohort())


def test_amazon_metadata_is_never_run(tmp_path):
    folder = logs.write_amazon(tmp_path / "a", logs.reviews(3), 2014)
    (folder / "meta_Beauty.json.gz").write_text(f"{{'asin': open({str(tmp_path / 'ran')!r}, 'w')}}")
    with pytest.raises(InputError, match="line 1: not a whole record"):
        read_amazon(folder, Cohort())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "path", "rows", "units", "least"),
    [
        ("mind", "mind", 5000, 5000, 1600),
        ("rees46", "rees46", 17434, 5066, 498),
        ("amazon", "amazon-beauty/2014", 153776, 22363, 650),
        ("amazon", "amazon-beauty/2018", 5269, 991, 1),
        ("amazon", "amazon-beauty/2023", 2535, 253, 1),
        ("amazon", "amazon-beauty/2023/All_Beauty.jsonl.gz", 10245, 3543, 1),
    ],
)
def test_real_samples_are_wholly_accounted_for(cli, real_data, name, path, rows, units, least):
    found = cli("data", "check", name, real_data / path, "--json").json
    assert (found["rows"], found["eligible"] + sum(found["dropped"].values())) == (rows, units)
    assert found["eligible"] >= least
