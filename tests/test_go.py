import pytest

import gpfeatures
from gpfeatures.problem.game import load_game

FIVE = {"size": 5, "komi": 0.5}


def moves(position):
    return {m.move: m.position for m in gpfeatures.moves("go", position, options=FIVE).moves}


def test_a_capture_makes_a_ko_for_one_turn():
    after = moves("...../.XO../XO.O./.XO../.....:B")["c3"]
    assert after == "...../.XO../X*XO./.XO../.....:W:0:49"
    assert "b3" not in moves(after)
    assert "b3" in moves(moves(moves(after)["e5"])["e1"])


def test_suicide_is_illegal_unless_it_captures():
    assert "a1" not in moves("...../...../...../O..../.O...:B")
    assert moves("...../...../X..../OX.../.OX..:B")["a1"].startswith(
        "...../...../X..../.X.../X.X.."
    )


@pytest.mark.parametrize(
    ("board", "blacks"),
    [(".XO../" * 5, -1), ("..XO./" * 5, 1), (".X.O./" * 5, -1), ("..X../" + "...../" * 4, 1)],
)
def test_two_passes_end_it_and_area_with_komi_decides(board, blacks):
    assert gpfeatures.moves("go", f"{board[:-1]}:B:2", options=FIVE).result == blacks
    assert gpfeatures.moves("go", f"{board[:-1]}:W:2", options=FIVE).result == -blacks


def test_it_keeps_the_contract_and_refuses_bad_settings():
    assert gpfeatures.check("go", games=20, options=FIVE).most_moves == 26
    assert len(load_game("go").vocabulary.images) == 7
    with pytest.raises(gpfeatures.InputError, match="5 to 9"):
        gpfeatures.check("go", options={"size": 19})
    with pytest.raises(gpfeatures.InputError, match="no liberty"):
        moves("XO.../O..../...../...../.....:B")
