# Types and small tools that all kernels share.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, isfinite, log, pow, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport llabs, qsort
from libc.string cimport memchr, memcmp, memcpy

import threading

import numpy as np

from gridabs.errors import InputError, LimitError

ctypedef int32_t i32
ctypedef int64_t i64
ctypedef uint8_t u8
ctypedef uint32_t u32
ctypedef uint64_t u64

# Values below this count as 0, which keeps them clear of the imprecise subnormal range.
cdef double NEGLIGIBLE = 1e-300
# Values this close, relative to their size, tie.
cdef double TIE = 1e-9

cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident() nogil

cdef unsigned long MAIN_THREAD = threading.main_thread().ident


cdef inline int breathe(i64* work, i64 done) except -1 nogil:
    """Count `done` steps of work, and let Ctrl-C through now and then. Signals reach only the main thread."""
    work[0] += done
    if work[0] > 1 << 20:
        work[0] = 0
        if PyThread_get_thread_ident() == MAIN_THREAD:
            with gil:
                PyErr_CheckSignals()
    return 0


cdef struct Entry:
    u64 key  # sorted by first
    double reward  # sorted by second
    double mass

ENTRY = np.dtype([("key", np.uint64), ("reward", np.float64), ("mass", np.float64)])


cdef inline int compare_entries(const void* first, const void* second) noexcept nogil:
    cdef const Entry* a = <const Entry*>first
    cdef const Entry* b = <const Entry*>second
    if a.key != b.key:
        return 1 if a.key > b.key else -1
    return (a.reward > b.reward) - (a.reward < b.reward)


cdef inline void sort_entries(Entry* entries, i64 count) noexcept nogil:
    cdef i64 i, j
    cdef Entry moving
    if count > 32:
        qsort(entries, count, sizeof(Entry), compare_entries)
        return
    for i in range(1, count):
        moving, j = entries[i], i
        while j > 0 and compare_entries(&entries[j - 1], &moving) > 0:
            entries[j] = entries[j - 1]
            j -= 1
        entries[j] = moving


def group_by(const i32[::1] labels, i32 n_groups):
    """Counting sort: the offsets of the groups, and the indices in order of (label, index)."""
    first_array, members_array = np.zeros(n_groups + 2, np.int32), np.empty(labels.shape[0], np.int32)
    cdef i32[::1] first = first_array, members = members_array
    cdef i32 i
    cdef i64 work = 0
    with nogil:
        for i in range(labels.shape[0]):
            first[labels[i] + 2] += 1
        for i in range(n_groups):
            first[i + 2] += first[i + 1]
        for i in range(labels.shape[0]):
            members[first[labels[i] + 1]] = i
            first[labels[i] + 1] += 1
            breathe(&work, 1)
    return first_array[:n_groups + 1], members_array
