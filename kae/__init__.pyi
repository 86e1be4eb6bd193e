from .classification.classifier import Classifier as Classifier
from .classification.classifier import load_classifier as load_classifier
from .contexts.context import Context as Context
from .contexts.finder import ContextFinder as ContextFinder
from .contexts.revision import Reviser as Reviser
from .contexts.settings import ContextSettings as ContextSettings
from .contexts.settings import read_context_settings as read_context_settings
from .corpus import Clip as Clip
from .corpus.reading import read_training_data as read_training_data
from .detection.detector import Detector as Detector
from .detection.detector import LiveStream as LiveStream
from .errors import KaeError as KaeError
from .events import Event as Event
from .labels import read_labels as read_labels
from .labels import read_regions as read_regions
from .labels import write_labels as write_labels
from .model import load_model as load_model
from .model import save_model as save_model
from .scoring import score as score
from .segmentation.segmenter import Segmenter as Segmenter
from .training.classifier import train_classifier as train_classifier
from .training.contexts.recordings import train_contexts as train_contexts
from .training.detector import train as train
from .training.editing import add_sound as add_sound
from .training.editing import remove_sound as remove_sound

__version__: str
