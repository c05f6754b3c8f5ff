from .kernels.convolution import *
from .kernels.lighting import *
from .kernels.mahalanobis import *
from .kernels.planes import *
from .kernels.proposals import *
from .kernels.resampling import *
from .kernels.retina import *
from .kernels.texture import *
