# Sorting without the GIL.

cdef struct SortItem:
    u64 key  # sorted by first
    double value  # sorted by second
    i32 index  # of what the item stands for; not sorted by

SORT_ITEM = np.dtype([("key", np.uint64), ("value", np.float64), ("index", np.int32)], align=True)


cdef inline int compare_items(const void* first, const void* second) noexcept nogil:
    cdef const SortItem* a = <const SortItem*>first
    cdef const SortItem* b = <const SortItem*>second
    if a.key != b.key:
        return 1 if a.key > b.key else -1
    if a.value != b.value:
        return 1 if a.value > b.value else -1
    return 0


cdef inline void sort_items(SortItem* items, i64 count) noexcept nogil:
    """Most lists here are a state's few actions or outcomes, for which insertion sort is quickest."""
    cdef i64 i, j
    cdef SortItem moving
    if count > 32:
        qsort(items, count, sizeof(SortItem), compare_items)
        return
    for i in range(1, count):
        moving = items[i]
        j = i
        while j > 0 and compare_items(&items[j - 1], &moving) > 0:
            items[j] = items[j - 1]
            j -= 1
        items[j] = moving


def group_by(const i32[::1] labels, i32 n_groups):
    """Counting sort: the offsets of the groups, and the indices in order of (label, index)."""
    first_array = np.zeros(n_groups + 2, np.int32)
    members_array = np.empty(labels.shape[0], np.int32)
    cdef i32[::1] first = first_array
    cdef i32[::1] members = members_array
    cdef i32 i
    cdef i64 work = 0
    with nogil:
        # Counts go two places on, so that filling the groups moves each offset to where it belongs.
        for i in range(labels.shape[0]):
            first[labels[i] + 2] += 1
        for i in range(n_groups):
            first[i + 2] += first[i + 1]
        for i in range(labels.shape[0]):
            members[first[labels[i] + 1]] = i
            first[labels[i] + 1] += 1
            poll_interrupt(&work, 1)
    return first_array[:n_groups + 1], members_array
