from .learning import evaluate_model as evaluate_model
from .learning import predict_log as predict_log
from .learning import train_model as train_model
