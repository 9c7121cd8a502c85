from .attributes import read_items as read_items
from .notice import describe as describe
from .options import ReadOptions as ReadOptions
from .own import OwnRatings as OwnRatings
from .own import read_own_ratings as read_own_ratings
from .ratings import read_pairs as read_pairs
from .ratings import read_ratings as read_ratings
from .sources import Readable as Readable
