from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate as evaluate
from .model import Model as Model
from .model import load as load
from .reproduction.study import Reproduction as Reproduction
from .reproduction.study import reproduce as reproduce
from .training import train as train
from .transfer import learning_curve as learning_curve
