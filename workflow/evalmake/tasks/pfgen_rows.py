"""Give pfgen-bench's questions their ids, which `questions.jsonl` does not hold."""

from typing import Any

from evalmake.tasks.pfgen.prompts import sha1

# The start of each question's SHA-1, from Q01 to Q50.
_HASHES = """
    dbe21d54 2e6686e3 4a170775 266bf6af 6d48f2c4 2204a3f5 c9c81a5e 85c76b1c 116fba73 2b622eef
    64c0d416 21f49005 93addf53 139c24e0 52abeb55 ec77f44a 1cb5e8d9 0417e3f2 812623b7 e45a20a7
    b0580ede f8741354 82ff44ef 0e0923d6 329efbef db6ca60b 4cd4a144 67aab760 97bd65c9 1c0676dc
    7c6f606e d8638f20 e08b4820 ebfe52fb 70415283 23af3908 c03811a2 61d017fa 2d9bcd2e 22356c9c
    239b8a22 0cca2fb9 ed9979c1 504443a8 e8b7af4f 6e162443 5be7638b 4c54335f cfbea278 0c6019a6
"""


def number(row: dict[str, Any]) -> dict[str, Any]:
    """Add the field `id`, as `transform: evalmake/tasks/pfgen_rows.py:number`.

    A question is recognised by its text, so a shuffled or shortened file keeps the ids Q01 to
    Q50. Any other question is named by its hash, and a row's own `id` stays.
    """
    known, found = _HASHES.split(), sha1(row["question"])[:8]
    return {"id": f"Q{known.index(found) + 1:02}" if found in known else found} | row
