import numpy as np

from logitserve.evaluation.folds import StratifiedGroupFolds

GROUPS = np.arange(120) // 3
FOLDS = StratifiedGroupFolds(GROUPS, GROUPS % 2.0)


def test_each_record_is_tested_once_per_repeat():
    test_counts = np.zeros((5, 120))
    for repeat_index, test_mask in FOLDS:
        test_counts[repeat_index] += test_mask
    assert (test_counts == 1).all()


def test_no_group_is_split():
    assert all(set(GROUPS[mask]).isdisjoint(GROUPS[~mask]) for _, mask in FOLDS)


def test_folds_keep_the_class_proportions():
    assert {FOLDS.outcomes[mask].mean() for _, mask in FOLDS} == {0.5}
