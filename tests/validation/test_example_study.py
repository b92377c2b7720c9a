from decodelab import pipeline
from decodelab.analysis.model import Analysis
from decodelab.io.example import ROIS_FILE, write_example
from decodelab.io.input_images import read_input_image
from tests.support.data import scores_of


def test_the_example_has_its_patterns_where_its_note_says(tmp_path):
    tmp_path /= "example"
    dataset = write_example(tmp_path)["sub-01"]()
    assert dataset.info.simulated
    analysis = Analysis.model_validate({"classes": ["face", "house"], "regions": {"kind": "roi", "labels": ROIS_FILE}})
    plan = pipeline.plan(analysis, dataset, {ROIS_FILE: read_input_image(tmp_path / ROIS_FILE)})
    assert (scores_of(plan, "accuracy") > 85).tolist() == [True, True, False, False]
