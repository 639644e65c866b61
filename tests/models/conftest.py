from functools import cache

import pytest
import torch

from tests.support.tiny_models import QUICK, save_tiny, train
from tests.support.toy_roads import prepare_roads, write_clips

torch.set_num_threads(1)  # The other cores have their own tests.


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return cache(lambda kind, **options: save_tiny(kind, tmp_path_factory.mktemp(kind), **options))


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("clips"))


@pytest.fixture(scope="session")
def roads(tmp_path_factory):
    return prepare_roads(tmp_path_factory.mktemp("split") / "roads")


@pytest.fixture(scope="session")
def mask2former(tiny, clips, tmp_path_factory):
    return train(
        "mask2former", clips, tmp_path_factory.mktemp("trained"), init=tiny("mask2former"), steps=70, **QUICK
    )
