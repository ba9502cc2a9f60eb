# Types and small tools that all kernels share.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, isfinite, log, pow, rint, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport llabs, qsort
from libc.string cimport memchr, memcmp, memcpy, memset

import threading

import numpy as np

from gridabs.errors import InputError, LimitError

ctypedef int32_t i32
ctypedef int64_t i64
ctypedef uint8_t u8
ctypedef uint16_t u16
ctypedef uint32_t u32
ctypedef uint64_t u64

# Values below this count as 0, which keeps them clear of the imprecise subnormal range.
cdef double NEGLIGIBLE = 1e-300
# Values this close, relative to their size, tie.
cdef double TIE = 1e-9

cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident() nogil

cdef extern from *:
    """
    #ifdef __GNUC__
    #define prefetch __builtin_prefetch
    #else
    #define prefetch(address) ((void)0)
    #endif
    """
    void prefetch(const void* address) nogil

cdef unsigned long MAIN_THREAD = threading.main_thread().ident


cdef inline int poll_interrupt(i64* work, i64 done) except -1 nogil:
    """Count `done` steps of work, and let Ctrl-C through now and then. Signals reach only the main thread."""
    work[0] += done
    if work[0] > 1 << 20:
        work[0] = 0
        if PyThread_get_thread_ident() == MAIN_THREAD:
            with gil:
                PyErr_CheckSignals()
    return 0
