"""Second opinions: five classifiers, and the panel that pools them with the network."""

from typing import TYPE_CHECKING

from benchwatch_bn.exports import lazy_exports

if TYPE_CHECKING:
    from benchwatch_bn.opinions.methods.dbn import DbnElmClassifier
    from benchwatch_bn.opinions.methods.fuzzy import FuzzyBayesClassifier
    from benchwatch_bn.opinions.methods.logistic import LogisticClassifier
    from benchwatch_bn.opinions.methods.rvm import RvmClassifier
    from benchwatch_bn.opinions.methods.swarm import Budget
    from benchwatch_bn.opinions.methods.tan import TanClassifier
    from benchwatch_bn.opinions.panel.panel import Panel
    from benchwatch_bn.opinions.panel.tracker import PanelTracker, Pooled
    from benchwatch_bn.opinions.panel.training import fit_panel

__all__ = [
    "Budget",
    "DbnElmClassifier",
    "FuzzyBayesClassifier",
    "LogisticClassifier",
    "Panel",
    "PanelTracker",
    "Pooled",
    "RvmClassifier",
    "TanClassifier",
    "fit_panel",
]

# Lazy, so that the daemon can load a panel without importing scikit-learn.
__getattr__ = lazy_exports(
    __name__,
    {
        "Budget": ".methods.swarm",
        "DbnElmClassifier": ".methods.dbn",
        "FuzzyBayesClassifier": ".methods.fuzzy",
        "LogisticClassifier": ".methods.logistic",
        "Panel": ".panel.panel",
        "PanelTracker": ".panel.tracker",
        "Pooled": ".panel.tracker",
        "RvmClassifier": ".methods.rvm",
        "TanClassifier": ".methods.tan",
        "fit_panel": ".panel.training",
    },
)
