"""Reading ratings, events and attributes from files, databases and data frames.

`sources` opens anything as sheets, `columns` decides which column is which, and `values` and
`times` check the cells. NumPy loads with the first reader, since `--help` needs only the options.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
