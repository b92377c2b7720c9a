"""From an analysis file to a plan: the tables, model RDMs and images that it names are read here."""

from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from decodelab import pipeline
from decodelab.analysis.file import AnalysisFile
from decodelab.analysis.plan import Plan
from decodelab.datasets.dataset import Dataset
from decodelab.design.table import parse_design_table
from decodelab.io.arrays import make_image_from_array
from decodelab.io.input_images import read_input_image
from decodelab.io.tables.label_names import read_label_names
from decodelab.io.tables.text import read_table_file
from decodelab.regions.rois import Roi
from decodelab.settings import parse_settings
from decodelab.similarity.models import with_matrix_read


def plan_of_file(file: AnalysisFile, dataset: Dataset, arrays: Mapping[str, ArrayLike]) -> Plan:
    if isinstance(file.design.table, str):
        path = Path(file.design.table)
        folds = parse_design_table(read_table_file(path), path.name, dataset)
        file = file.model_copy(update={"design": file.design.model_copy(update={"table": folds})})
    if isinstance(file.regions, Roi) and isinstance(file.regions.names, str):
        names = read_label_names(Path(file.regions.names))
        file = file.model_copy(update={"regions": file.regions.model_copy(update={"names": names})})
    if file.similarity:
        models = [read for model in file.similarity.models for read in with_matrix_read(model)]
        file = file.model_copy(update={"similarity": file.similarity.model_copy(update={"models": models})})
        file = parse_settings(AnalysisFile, dict(file) | {"preset": None})
    file = file.for_subject(dataset.info.subject)
    images = {
        name: make_image_from_array(name, arrays[name], dataset.grid)
        if name in arrays
        else read_input_image(Path(name))
        for name in file.image_references
    }
    return pipeline.plan(file, dataset, images)
