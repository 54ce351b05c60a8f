"""Every family gives the ids and states that upstream's code gave. See goldens/."""

import pytest
from goldens.cases import read_cases
from goldens.models import LANGUAGES, WRITERS, write_model
from helpers import error, real_rows

import conditioning


@pytest.mark.parametrize("name", WRITERS)
def test_ids_and_states(tmp_path, name, device):
    rules = "irodori" if name.startswith("irodori-v4") else None
    options = {"rules": rules, "language": LANGUAGES.get(name), "spell_out": "none"}
    model = conditioning.load(write_model(name, tmp_path), device=device, **options)
    cases = read_cases(name)
    sides = {"text": model} | ({"caption": model.caption} if model.caption else {})
    assert {case.side for case in cases} == set(sides)
    for side, encoder in sides.items():
        own = [case for case in cases if case.side == side]
        texts = [case.text for case in own]
        for case, ids in zip(own, real_rows(encoder.encode_padded(texts)), strict=True):
            assert encoder.encode_padded(case.text).ids.tolist() == [case.ids] == [ids.tolist()]
        if name == "supertonic":  # It has ids only.
            continue
        for case, row in zip(own, real_rows(encoder.condition(texts)), strict=True):
            assert error(encoder.condition(case.text).states[0], case.states) < 1e-4
            assert error(row, case.states) < 1e-4
