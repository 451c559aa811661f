import pytest

from evalmake.models.card import card_license


@pytest.mark.parametrize(
    ("card", "stated"),
    [
        ("---\nlicense: mit\n---\n# A model\n", "mit"),
        ("---\r\nlicense: 'mit' # as the base\r\n---\r\n", "mit"),
        ("---\nlicense: other\nlicense_name: lab-1\n---\n", "lab-1"),
        ("---\nlicense:\n- mit\n- apache-2.0\n---\n", "mit, apache-2.0"),
        ("---\ntags: [a]\n---\nlicense: mit\n", None),
        ("---\nlicense: [mit\n---\n", None),
        ("# A model\n", None),
        (None, None),
    ],
)
def test_the_licence_is_what_the_cards_metadata_states(tmp_path, card, stated):
    if card:
        (tmp_path / "README.md").write_bytes(card.encode())
    assert card_license(tmp_path) == stated
