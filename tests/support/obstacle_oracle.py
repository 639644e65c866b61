"""The obstacle metrics with scikit-learn and SciPy, pixel by pixel, sharing no code with the scorer."""

import numpy as np
from scipy import ndimage
from sklearn import metrics

EIGHT = np.ones((3, 3))


def real_scores(scores):
    """Unsigned integers are a PNG's."""
    if scores.dtype.kind == "u":
        return (scores / np.iinfo(scores.dtype).max).astype(np.float32)
    return scores.astype(np.result_type(scores, np.float32))


def pooled_pixels(labels, maps):
    truth = np.concatenate([label[label != 255] for label in labels.values()])
    return truth, np.concatenate([real_scores(maps[key])[label != 255] for key, label in labels.items()])


def _mean(values):
    known = [value for value in values if value is not None]
    return np.mean(known) if known else None


def _pixel(truth, scores):
    if len(set(truth.tolist())) < 2:
        return {"auroc": None, "auprc": 1.0 if truth.any() else None, "fpr95": None}
    scores = scores.astype(np.result_type(scores, np.float64))  # scikit-learn 1.10 counts in their type.
    fpr, tpr, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    return {
        "auroc": metrics.roc_auc_score(truth, scores),
        "auprc": metrics.average_precision_score(truth, scores),
        "fpr95": fpr[np.argmax(tpr >= 0.95)],
    }


def best_threshold(truth, scores):
    fpr, tpr, thresholds = metrics.roc_curve(truth, scores, drop_intermediate=False)
    found, wrong = np.round(tpr * truth.sum()), np.round(fpr * (truth == 0).sum())
    return thresholds[np.argmax(2 * found / (found + wrong + truth.sum()))]


def _components(labels, masks):
    sious, ppvs = [], []
    for key, label in labels.items():
        predicted, _ = ndimage.label(masks[key] & (label != 255), EIGHT)
        predicted[np.bincount(predicted.ravel())[predicted] < 50] = 0
        true, _ = ndimage.label(label == 1, EIGHT)
        specks = (true > 0) & (np.bincount(true.ravel())[true] < 10)
        true[specks] = predicted[specks] = 0
        for number in np.unique(true[true > 0]):
            own = true == number
            touching = np.isin(predicted, predicted[own]) & (predicted > 0)
            sious.append((own & touching).sum() / ((own | touching) & (own | (true == 0))).sum())
        ppvs += [(true[predicted == number] > 0).mean() for number in np.unique(predicted[predicted > 0])]
    f1s = []
    for tau in np.linspace(0.25, 0.75, 11) if sious else ():
        hits = sum(siou >= tau for siou in sious)
        f1s.append(2 * hits / (2 * hits + len(sious) - hits + sum(ppv < tau for ppv in ppvs)))
    return {"siou": _mean(sious), "ppv": _mean(ppvs) or 0.0, "f1": _mean(f1s)}


def _consistency(labels, masks, window):
    keys, shares = list(labels), {0: [], 1: []}
    for start in range(len(keys) - window + 1):
        run = keys[start : start + window]
        for kind in shares if run[0][0] == run[-1][0] else ():
            steady = np.all([labels[key] == kind for key in run], axis=0)
            if steady.any():
                shares[kind].append(np.all([masks[key] == kind for key in run], axis=0)[steady].mean())
    obstacle, road = _mean(shares[1]), _mean(shares[0])
    star = (
        None
        if None in (obstacle, road)
        else 2 * obstacle * road / (obstacle + road)
        if obstacle + road
        else 0
    )
    return {"vc_star": star, "vc_obstacle": obstacle, "vc_background": road}


def _all(labels, maps, masks, window):
    m = (
        _pixel(*pooled_pixels(labels, maps))
        | _components(labels, masks)
        | _consistency(labels, masks, window)
    )
    pixel = _mean([m["auroc"], m["auprc"], None if m["fpr95"] is None else 1 - m["fpr95"]])
    if m["auprc"] is None:
        return m | {"overall": None}
    return m | {"overall": _mean([pixel, _mean([m["siou"], m["ppv"], m["f1"]]), m["vc_star"]])}


def oracle(labels, maps, threshold=None, window=7):
    """The totals, and each sequence's scores by name. Frames must be in order."""
    if threshold is None:
        best = best_threshold(*pooled_pixels(labels, maps))
        masks = {key: real_scores(scores) >= best for key, scores in maps.items()}
    else:
        masks = {key: real_scores(scores) > threshold for key, scores in maps.items()}
    sequences = {
        name: _all({key: label for key, label in labels.items() if key[0] == name}, maps, masks, window)
        for name in dict(labels.keys())
    }
    return _all(labels, maps, masks, window), sequences


def enlarged(scores, shape):
    """Bilinear, with pixels as squares: along the width first, and in float32 if that holds the scores."""
    if scores.shape == shape:
        return scores
    scores = real_scores(scores)
    if (scores.astype(np.float32) == scores).all():
        scores = scores.astype(np.float32)
    number = scores.dtype.type
    for wanted in reversed(shape):
        last, columns = scores.shape[1] - 1, []
        for place in range(wanted):
            source = number(last + 1) / number(wanted) * number(place + 0.5) - number(0.5)
            weight, left = np.modf(max(source, number(0)))
            pair = scores[:, int(left)], scores[:, min(int(left) + 1, last)]
            columns.append((number(1) - weight) * pair[0] + weight * pair[1])
        scores = np.array(columns)
    return scores
