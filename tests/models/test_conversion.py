"""Published checkpoints, and the networks that they need."""

import hashlib
import os
import pickle
import resource
import struct
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

from roadboard import RoadboardError
from roadboard_cli.models import app
from roadboard_models.anomaly_scores import refined
from roadboard_models.conversion.convert import convert
from roadboard_models.conversion.exposure import exposure_of
from roadboard_models.conversion.reading import read_checkpoint
from tests.support.detectron2_files import PIXELS, QUERIES, save_pkl, save_pth, tensors_of
from tests.support.tiny_models import QUICK, load, predict, run_and_score, toy_shots, train
from tests.support.toy_roads import write_outliers

ENCODER, DECODER = (f"core.model.pixel_level_module.{part}" for part in ("encoder", "decoder"))
MODULE = "core.model.transformer_module"
BLOCK, LAYER = f"{ENCODER}.swin.encoder.layers.1.blocks.0", f"{MODULE}.decoder.layers.0"
CROSS, OWN = (f"{QUERIES}.transformer_{kind}_attention_layers.0" for kind in ("cross", "self"))
DEFORMABLE = f"{PIXELS}.transformer.encoder.layers.0"
# Where tensors of one size could be taken for each other.
PLACES = {
    "eam": {
        f"{BLOCK}.layernorm_before.bias": "backbone.layers.1.blocks.0.norm1.bias",
        f"{ENCODER}.hidden_states_norms.stage2.bias": "backbone.norm1.bias",
        f"{DECODER}.encoder.layers.0.final_layer_norm.bias": f"{DEFORMABLE}.norm2.bias",
        f"{MODULE}.queries_embedder.weight": f"{QUERIES}.query_embed.weight",
        f"{LAYER}.self_attn_layer_norm.bias": f"{OWN}.norm.bias",
        f"{LAYER}.cross_attn_layer_norm.bias": f"{CROSS}.norm.bias",
        f"{MODULE}.decoder.layernorm.bias": f"{QUERIES}.decoder_norm.bias",
    },
    "rba": {
        f"{DECODER}.adapter_3.1.bias": f"{PIXELS}.adapter_3.norm.bias",
        f"{DECODER}.layer_2.0.weight": f"{PIXELS}.layer_2.weight",
        f"{DECODER}.level_embed": f"{PIXELS}.transformer.level_embed",
    },
    "mask2anomaly": {
        f"{ENCODER}.encoder.stages.1.layers.0.layer.0.normalization.bias": "backbone.res3.0.conv1.norm.bias",
        f"{LAYER}.cross_attn.in_proj_bias": f"{CROSS}.multihead_attn_foreground.in_proj_bias",
        f"{LAYER}.cross_attn.background.in_proj_bias": f"{CROSS}.multihead_attn_background.in_proj_bias",
    },
}


class Python2(pickle._Pickler):
    """It had one type for text and bytes."""

    def save(self, value, *others):
        if isinstance(value, bytes):
            self.write(pickle.BINSTRING + struct.pack("<i", len(value)) + value)
        else:
            super().save(value, *others)


def converted(model, folder, **options):
    convert(model, save_pth(tensors_of(model, **options), folder / "model_final.pth"), folder / model)
    return str(folder / model)


def tensors_in(folder):
    return load_file(f"{folder}/model.safetensors")


@pytest.mark.parametrize("model", PLACES)
def test_each_tensor_reaches_its_place(model, tmp_path):
    theirs, ours = tensors_of(model), tensors_in(converted(model, tmp_path))
    assert all(torch.equal(ours[place], theirs[name]) for place, name in PLACES[model].items())
    joined = {f"{LAYER}.self_attn": f"{OWN}.self_attn.in_proj_weight"}
    if model != "mask2anomaly":
        joined[f"{BLOCK}.attention"] = "backbone.layers.1.blocks.0.attn.qkv.weight"
    for place, name in joined.items():
        assert torch.equal(torch.cat([ours[f"{place}.{part}_proj.weight"] for part in "qkv"]), theirs[name])
    assert ours["core.criterion.empty_weight"][-2:].tolist() == pytest.approx([1, 0.1])


def test_every_form_of_the_file_gives_the_same_weights(tmp_path):
    tensors = tensors_of("mask2former")
    early = {
        f"module.{name}".replace("query_feat", "static_query").replace("pixel_decoder.", ""): each
        for name, each in tensors.items()
    }
    by_column = {
        name: each.t().contiguous().t() if each.ndim == 2 else each for name, each in tensors.items()
    }
    torch.save(early, tmp_path / "bare")
    numpy_1 = save_pkl(tensors, tmp_path / "2.pkl", 2)
    numpy_1.write_bytes(numpy_1.read_bytes().replace(b"numpy._core", b"numpy.core"))
    with (tmp_path / "python2.pkl").open("wb") as file:
        Python2(file, 2).dump({"model": {name: each.numpy() for name, each in tensors.items()}})
    files = [
        tmp_path / "python2.pkl",
        save_pth(tensors, tmp_path / "new.pth"),
        save_pth(tensors, tmp_path / "old.pth", _use_new_zipfile_serialization=False),
        *(save_pkl(by_column, tmp_path / f"{protocol}.pkl", protocol) for protocol in (4, 5)),
        numpy_1,
        tmp_path / "bare",
    ]
    for file in files:
        convert("mask2former", file, tmp_path / "out" / file.name)
    assert len({path.read_bytes() for path in tmp_path.glob("out/*/model.safetensors")}) == 1


def test_half_precision_is_widened(tmp_path):
    halves = {name: each.half() for name, each in tensors_of("rba").items()}
    convert("rba", save_pkl(halves, tmp_path / "half.pkl"), tmp_path / "out")
    ours = tensors_in(tmp_path / "out")
    for place, name in PLACES["rba"].items():
        torch.testing.assert_close(ours[place], halves[name].float(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("kind", "name", "steps", "trained", "is_exposed", "evidence"),
    [
        ("rba", "model_final.pth", 30_000, 8, True, "only the heads"),
        ("rba", "model_final.pth", 90_000, 8, True, "only the heads"),
        ("rba", "model_final.pth", 90_000, 500, False, "length"),
        ("rba", "model_final.pth", 90_000, None, True, "assumed"),
        ("rba", "swin_l_1dl_rba_ood_map_coco/model_final.pth", 90_000, None, True, "name"),
        ("rba", "swin_b_1dl/model_final.pth", None, None, False, "name"),
        ("eam", "model_0114999.pth", 115_000, 500, False, "length"),
        ("eam", "model_final.pth", 2000, 500, True, "length"),
        ("eam", "model_final_17c1ee.pkl", None, None, False, "model zoo"),
        ("mask2anomaly", "best_contrastive.pth", None, None, True, "assumed"),
        ("mask2former", "model_final.pth", 2000, 500, False, "none"),
    ],
)
def test_the_exposure_of_each_published_file(kind, name, steps, trained, is_exposed, evidence, tmp_path):
    file, tensors = tmp_path / name, {"weight": torch.ones(1)}
    file.parent.mkdir(exist_ok=True)
    if trained:
        save_pth(tensors, file, steps, trained)
    else:
        torch.save({"model": tensors} | ({"iteration": steps - 1} if steps else {}), file)
    found = exposure_of(kind, read_checkpoint(file), file)
    assert found.is_exposed == is_exposed
    assert evidence in found.evidence


def test_eams_exposure_does_not_pass_for_a_plain_mask2former(tmp_path):
    file = save_pth({"backbone.patch_embed.proj.weight": torch.ones(192)}, tmp_path / "model_final.pth")
    with pytest.raises(RoadboardError, match="Convert it as eam, or give --no-exposure"):
        exposure_of("mask2former", read_checkpoint(file), file)


@pytest.mark.parametrize(
    ("steps", "options", "exposure"),
    [
        (2000, [], "RbA's"),
        (90_000, [], "none"),
        (2000, ["--no-exposure"], "none"),
        (90_000, ["--exposure"], "RbA's"),
    ],
)
def test_the_source_and_the_exposure_reach_a_runs_record(steps, options, exposure, roads, tmp_path):
    file, out = save_pth(tensors_of("rba"), tmp_path / "model_final.pth", steps), str(tmp_path / "out")
    said = CliRunner().invoke(app, ["convert", "rba", str(file), "--out", out, *options]).output
    source = f"model_final.pth, converted as RbA, SHA-256 {hashlib.sha256(file.read_bytes()).hexdigest()}"
    assert f"Source: {source}\n  Outlier exposure: {exposure}\n" in said
    run, _ = run_and_score("rba", roads, out)
    assert run.provenance.configuration.items() >= {"Source": source, "Outlier exposure": exposure}.items()
    assert run.uses_outlier_exposure == (run.method == "RbA") == (exposure != "none")


def test_a_file_that_asks_to_run_code_is_refused_without_effect(tmp_path):
    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    class InAStorage:
        def __reduce__(self):
            return torch.storage._load_from_bytes, ((tmp_path / "old.pth").read_bytes(),)

    content = {"model": tensors_of("rba"), "trainer": Hostile()}
    torch.save(content, tmp_path / "new.pth")
    torch.save(content, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    (tmp_path / "zoo.pkl").write_bytes(pickle.dumps({"model": Hostile()}))
    (tmp_path / "nested.pkl").write_bytes(pickle.dumps({"model": InAStorage()}))
    files = set(tmp_path.iterdir())
    for file in files:
        with pytest.raises(RoadboardError, match=r"asks to run posix\.mkdir, which no checkpoint needs"):
            convert("rba", file, tmp_path / "out")
    assert set(tmp_path.iterdir()) == files


def test_a_small_file_cannot_take_much_memory(tmp_path):
    class Gigabyte:
        def __reduce__(self):
            return bytearray, (2**30,)

    limits, tensors = resource.getrlimit(resource.RLIMIT_DATA), tensors_of("rba")
    torch.save({"model": tensors, "trainer": Gigabyte()}, tmp_path / "call.pth", pickle_protocol=2)
    whole = save_pkl(tensors, tmp_path / "memo.pkl", 2).read_bytes()
    (tmp_path / "memo.pkl").write_bytes(whole[:-1] + pickle.LONG_BINPUT + struct.pack("<I", 2**26) + b".")
    for name in ("call.pth", "memo.pkl"):
        with pytest.raises(RoadboardError, match="damaged"):
            convert("rba", tmp_path / name, tmp_path / "out")
    assert resource.getrlimit(resource.RLIMIT_DATA) == limits


def test_other_and_damaged_files_are_refused_with_the_cause(tmp_path):
    tensors, norm = tensors_of("eam"), f"{QUERIES}.decoder_norm.bias"
    whole, zoo = (
        save_pth(tensors, tmp_path / "pth").read_bytes(),
        save_pkl(tensors, tmp_path / "pkl").read_bytes(),
    )
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("swin_b_1dl/model_final.pth", whole)
    with (
        zipfile.ZipFile(tmp_path / "pth") as stored,
        zipfile.ZipFile(tmp_path / "packed", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in stored.namelist():
            packed.writestr(name, stored.read(name))
    for model, content, words in [
        ("dvis", whole, "has no checkpoint to convert"),
        ("rba", whole, "not a checkpoint of RbA.* three scales.* Convert it as mask2former or eam"),
        ("aem", tensors_of("rba"), "Convert it as rba"),
        ("mask2former", tensors_of("mask2anomaly"), "ResNet-14.* Convert it as mask2anomaly"),
        ("eam", tensors_of("eam", classes=20), "UNO"),
        ("eam", {"fc.weight": torch.ones(2)}, "holds no Mask2Former"),
        ("eam", {k: v for k, v in tensors.items() if "backbone" not in k}, "not a Mask2Former on Swin or"),
        ("eam", {k: v for k, v in tensors.items() if k != norm}, f"lacks 1 of its tensors, such as {norm}"),
        ("eam", tensors | {"ood_pred.bias": torch.ones(2)}, "no place in this one: 1, such as ood_pred.bias"),
        ("eam", tensors | {norm: torch.ones(5)}, r"has the size \[5\], and its network needs \[32\]"),
        ("eam", tensors | {f"{QUERIES}.query_embed.weight": torch.ones(5)}, "sizes that no Mask2Former has"),
        ("eam", tensors | {f"{QUERIES}.class_embed.weight": torch.ones(10**6, 0)}, "a number or sizes"),
        ("eam", dict.fromkeys(map(str, range(3001)), torch.ones(1)), "a number or sizes"),
        ("eam", (tmp_path / "packed").read_bytes(), "damaged"),
        ("eam", tensors | {norm: tensors[norm] * torch.nan}, "NaN"),
        ("eam", tensors | {norm: torch.ones(1).expand(10**12)}, "damaged"),
        ("eam", whole.replace(tensors[norm].numpy().tobytes(), bytes(128)), "damaged"),
        *(("eam", cut, "damaged or incomplete") for cut in (whole[:-999], zoo[:-999], b"")),
        ("eam", pickle.dumps([1]), "holds no model"),
        ("eam", b"<!DOCTYPE html>", "is a web page"),
        ("eam", (tmp_path / "zip").read_bytes(), "Unpack it, and give swin_b_1dl/model_final.pth"),
    ]:
        file = tmp_path / "file"
        file.unlink(missing_ok=True)
        file.write_bytes(content) if isinstance(content, bytes) else save_pth(content, file)
        with pytest.raises(RoadboardError, match=words):
            convert(model, file, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(RoadboardError, match="Choose a new or empty folder"):
        convert("eam", tmp_path / "pth", tmp_path)


def test_frames_keep_their_own_size_and_are_padded_with_the_mean_colour(tmp_path):
    model, seen = load("eam", converted("eam", tmp_path), batch_size=4), []
    model.network.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0, 0]))
    [shot] = toy_shots(0, 1)
    shots = [shot._replace(pixels=each) for each in (shot.pixels[:40, :50], np.tile(shot.pixels, (1, 64, 1)))]
    assert [scores.shape for scores in predict(model, shots)] == [(40, 50), (32, 2048)]
    assert seen[0].shape == (3, 64, 64)
    assert seen[0][:, :40, :50].all()
    assert seen[0].count_nonzero() == 3 * 40 * 50


def test_mask2anomaly_is_refined_and_averaged_with_the_mirror_image(tmp_path):
    model = load("mask2anomaly", converted("mask2anomaly", tmp_path))
    [shot] = toy_shots(0, 1)
    own, other = predict(
        replace(model, mirrors=False), [shot, shot._replace(pixels=shot.pixels[:, ::-1].copy())]
    )
    np.testing.assert_allclose(predict(model, [shot])[0], (own + other[:, ::-1]) / 2, atol=1e-6)
    assert model.score is refined


def test_the_refinement_takes_two_sure_masks_of_stuff():
    """Each of four queries covers one pixel by 0.6: sidewalk, building, sky and person."""
    classes, masks = 0.96 * torch.eye(20)[[1, 2, 10, 11]], 0.6 * torch.eye(4)
    assert refined(classes, masks).tolist() == pytest.approx([0.424, 0, 0, 0.424])
    assert refined(classes, masks * 0.85).all()
    classes[1, 2] = 0.94
    assert refined(classes, masks).all()


def test_background_attention_sees_what_lies_outside_a_mask(tmp_path):
    network = load("mask2anomaly", converted("mask2anomaly", tmp_path)).network
    attention = network.core.model.transformer_module.decoder.layers[0].cross_attn
    query, pixels = torch.randn(2, 1, 32), torch.randn(3, 1, 32)
    outside = torch.tensor([[False, True, True], [False, False, False]])

    def both(query, inside, outside):
        foreground = torch.nn.MultiheadAttention.forward(attention, query, inside, inside)[0]
        return foreground + attention.background(query, outside, outside)[0]

    found, _ = attention(query=query, key=pixels, value=pixels, attn_mask=outside)
    torch.testing.assert_close(found[:1], both(query[:1], pixels[:1], pixels[1:]))
    torch.testing.assert_close(found[1:], both(query[1:], pixels, pixels))


@pytest.mark.parametrize(
    ("model", "encoder", "words", "learning"),
    [
        ("rba", "swin", "Swin of width 16, one scale, 1 decoder layer,", "class_predictor"),
        ("mask2anomaly", "resnet", "ResNet-10, three scales, 1 decoder layer, background", ".background."),
    ],
)
def test_the_authors_networks_train_in_both_stages(model, encoder, words, learning, tiny, clips, tmp_path):
    settings = QUICK | {"steps": 2, "batch_size": 1}
    start = {"init": tiny("mask2former"), "encoder": tiny(encoder)}
    base = train(f"{model}-base", clips, tmp_path / "base", **start, **settings)
    outliers = str(write_outliers(tmp_path / "outliers"))
    exposed = train(model, clips, tmp_path / "exposed", init=base, outliers=outliers, **settings)
    assert load(model, exposed).network.in_words.startswith(words)
    before, after = tensors_in(base), tensors_in(exposed)
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed >= {name for name in before if learning in name} != set()
    assert not any(name.startswith(ENCODER) for name in changed)
