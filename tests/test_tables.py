import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpfeatures
from gpfeatures.experiments.tables.reading import read_table

CLEAN = "size,colour,class\n1.5,dark red,yes\n2.25,,no\n,blue,no\n1200.5,blue,yes\n"
RAW = Path(__file__).parents[2] / "shared" / "reference" / "raw"


def read(text, name="table.csv"):
    Path(name).write_bytes(text.encode())
    return read_table(name)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace("1200", "1\xa0200"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",,", ",?,").replace("\n,", "\n?,"),
        "\n" + CLEAN.replace("\n", "\n,,\n \n"),
        "Paints, 2026\n\n" + CLEAN.replace("\n", ",,\n"),
        "Paints,,\nsecond batch,,\n" + CLEAN,
        CLEAN.replace("5,blue,yes", "5,Blue,YES"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text):
    pd.testing.assert_frame_equal(read(text), read(CLEAN))
    assert read(CLEAN)["size"].sum() == 1204.25


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("a,b,class\n", "no rows"),
        (CLEAN + "1,red\n", "line 6 has 2 cells"),
        (CLEAN + "1,red,no,4\n", "line 6 has 4 cells"),
        (CLEAN + "inf,red,no\n", "infinity.* row 5"),
        (CLEAN + "1,red,\n", "'class' is missing"),
        (CLEAN.replace("no", "yes"), "one class"),
        (CLEAN.replace("colour", "size"), "2 columns are named"),
        ("a;class\n1,234;x\n2,500;y\n", "decimals or thousands"),
        ("a;class\n1,5;x\n2.5;y\n", "one decimal mark"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    Path("bad.csv").write_text(text)
    with pytest.raises(gpfeatures.InputError, match=cause):
        gpfeatures.fit("bad.csv", out="out")
    assert not Path("out").exists()


def test_arff_and_headerless_files():
    arff = "% a, b\n@relation r\n@attribute 'the size' real\n@attribute kind {1, 2}\n"
    arff += "@data\n3, 1\n?, 2\n"
    table = read(arff, "t.arff")
    assert (list(table), table["kind"].dtype, table["the size"].isna().sum()) == (
        ["the size", "kind"],
        "category",
        1,
    )
    assert read("a,x,1\nb,x,2\na,y,2\n", "t.data").shape == (3, 3)


@pytest.mark.parametrize(
    ("name", "shape", "missing"),
    [
        ("labor.arff", (57, 17), 326),
        ("soybean.arff", (683, 36), 2337),
        ("breast-cancer-wisconsin.data", (699, 11), 16),
        ("winequality-red.csv", (1599, 12), 0),
    ],
)
def test_publishers_files_have_their_published_counts(name, shape, missing):
    if not RAW.exists():
        pytest.skip("the reference files are not beside this checkout")
    table = read_table(RAW / name)
    assert (table.shape, table.isna().sum().sum()) == (shape, missing)


def write_xor():
    bits = np.random.default_rng(0).integers(2, size=(200, 3))
    table = pd.DataFrame(bits, columns=["<script>a", "b", "c"])
    table["said"] = np.where(bits[:, 0] ^ bits[:, 1], "=1+1", "plain")
    table.to_csv("xor.csv", index=False)
    return table


def test_fit_predict_show_and_repeat(cli):
    table = write_xor()
    fitted = json.loads(cli("fit", "xor.csv", "--target", "SAID", "--out", "out", "--json").out)
    assert (fitted["rows"], fitted["target"], fitted["score"]) == (200, "said", 1)
    assert fitted["plain_score"] < 0.8
    assert "<script>" not in Path("out/report.html").read_text()
    assert "b = 1" in cli("show", "out").out
    table[["c", "b", "<script>a"]].to_csv("new.csv", index=False)
    assert json.loads(cli("predict", "out", "new.csv", "--json").out)["predictions"] == list(
        table.said
    )
    assert "\n=" not in (text := cli("predict", "out", "new.csv").out) and "\n'=1+1," in text
    table[["c", "b"]].to_csv("new.csv", index=False)
    assert "no column '<script>a'" in cli("predict", "out", "new.csv").err
    assert cli("run", "out", "--out", "again").status == 0
    assert Path("again/model.json").read_bytes() == Path("out/model.json").read_bytes()
    assert "no checkpoints" in cli("resume", "out").err
    assert "Use: gpfeatures fit" in cli("evolve", "xor.csv").err


def test_compare_takes_a_table_or_a_folder_of_them(cli):
    write_xor()
    words = "--methods", "guided,none", "--seeds", 3, "--set", "folds=2", "--json"
    found = json.loads(cli("compare", "xor.csv", "--target", "said", *words).out)
    assert found["pairs"][0]["low"] > 0
    assert json.loads(cli("compare", ".", *words).out)["methods"] == found["methods"]
    assert "does not hold audiology" in cli("run", "uci", "--set", "problem=.").err
    assert "needs a folder" in cli("run", "uci").err


def test_what_looks_like_a_number_is_not_always_one():
    assert list(read("day;x;y\n01.02.2020;1,5;a\n15.01.2021;2,5;b\n")["day"]) == [
        "01.02.2020",
        "15.01.2021",
    ]
    assert list(read("400,410,fruit\n" + "0.5,0.25,u\n0.75,0.5,v\n" * 9)) == ["400", "410", "fruit"]
    assert list(read("floor area\n1.5\n2.5\n")) == ["floor area"]
    with pytest.raises(gpfeatures.InputError, match="decimals or thousands"):
        read("price;z\n2.500;1\n")


def test_a_rows_prediction_does_not_depend_on_its_file():
    Path("fit.data").write_text("0,1.1\n1,1.10\n2,beta\n" * 20)
    model = gpfeatures.fit("fit.data", target="column1", method="none").model
    for text, said in {"1.10\n": [1], "9,BETA\n9,1.1\n": [2, 0]}.items():
        Path("new.csv").write_text(text)
        assert gpfeatures.predict(model, "new.csv").predictions == said
    Path("new.csv").write_text("?,?\n,\n0,beta\n")
    assert len(gpfeatures.predict(model, "new.csv").predictions) == 2


@pytest.mark.parametrize(("mark", "separator"), [(".", ","), (",", ";")])
def test_labels_keep_their_leading_zeros(mark, separator):
    rows = (f"{i}{mark}5{separator}{'007' if i < 20 else 120}\n" for i in range(40))
    Path("t.csv").write_text(f"x{separator}code\n" + "".join(rows))
    fitted = gpfeatures.fit("t.csv", method="none", folds=2)
    assert set(gpfeatures.predict(fitted.model, "t.csv").predictions) == {"007", "120"}


def test_padded_codes_are_names_however_many():
    rows = "".join(f"{i % 14:05},{i % 14:03}\n" for i in range(140))
    Path("t.csv").write_text("zip,code\n" + rows)
    fitted = gpfeatures.fit("t.csv", method="none", folds=2)
    assert (fitted.metric, fitted.score) == ("accuracy", 1)
    assert not fitted.model.structure.vocabulary.numbers
    assert fitted.model.options["classes"] == [f"{i:03}" for i in range(14)]
