from pathlib import Path

import pytest

import predictors
import sim.logs

SPLIT = "2024-07-03"


@pytest.fixture(scope="module")
def singapore(real_data):
    mapping = Path(__file__).parents[2] / "docs/mappings/singapore.toml"
    return sim.logs.import_log(sorted((real_data / "logs/singapore").iterdir()), mapping=mapping).table


def test_taxi_out_at_singapore(singapore):
    model = predictors.train("taxi-out", singapore, SPLIT)
    scores = predictors.evaluate(model, singapore, SPLIT, importance=False).scores
    assert scores.loc["default", "mae"] < 167
    assert 0.76 < scores.loc["default", "coverage"] < 0.84
    # The two baselines, as worked out independently on the same split.
    assert list(scores.loc[["table", "mean"], "mae"]) == pytest.approx([197, 235], abs=1)
