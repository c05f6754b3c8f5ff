from .kernels.convolution import *
from .kernels.planes import *
from .kernels.proposals import *
