# R-max (Brafman and Tennenholtz 2002), which plans a little at each step, backwards from what has changed.

cdef struct Predecessor:
    i32 cluster
    i32 next  # one more than the index of the next in its list, or 0


@cython.final
cdef class RMaxLearner(Learner):
    cdef Estimates estimates  # of the clusters, and after them one state for all endings
    cdef i32 n_clusters, backups
    cdef Pool predecessors
    cdef Numbering borders  # of (cluster, next cluster), as in `predecessors`
    cdef i32[::1] first_predecessor  # by cluster, as `Predecessor.next`
    cdef i32[::1] queue  # a ring of the clusters whose successors have changed
    cdef u8[::1] queued
    cdef i32 head, n_queued
    cdef double tolerance

    def __init__(self, experience, optimism, i32 trusted, i32 backups):
        super().__init__(experience)
        self.n_clusters = len(experience.first_slot) - 1
        first_slot = np.append(experience.first_slot, experience.first_slot[self.n_clusters])
        self.estimates = Estimates(first_slot, np.arange(self.n_clusters + 1) == self.n_clusters, optimism, trusted)
        self.backups = backups
        self.tolerance = 1e-2 * max(1 - optimism.gamma, 1e-2)
        self.predecessors = Pool(sizeof(Predecessor))
        self.borders = Numbering()
        self.first_predecessor = np.empty(self.n_clusters + 1, np.int32)
        self.queue = np.empty(self.n_clusters, np.int32)
        self.queued = np.empty(self.n_clusters, np.uint8)

    cdef forget(self):
        self.estimates.clear()
        self.borders.clear()
        self.predecessors.count = 0
        self.first_predecessor[:] = 0
        self.queued[:] = False
        self.n_queued = 0

    cdef i64 learn(self, i64 steps) except -1 nogil:
        cdef i32 cluster, entry, landing, due
        cdef double reward
        cdef i64 _
        for _ in range(steps):
            cluster = self.label[self.place.state]
            entry = self.most_hopeful(self.place.state)
            reward = self.move(&self.place, entry)
            landing = self.n_clusters if self.model.terminal[self.place.state] else self.label[self.place.state]
            if self.estimates.record(cluster, self.slot[entry], reward, landing):
                self.note_border(cluster, landing)
            self.back_up(cluster)
            due = self.backups
            while due and self.n_queued:
                cluster = self.queue[self.head]
                self.head = (self.head + 1) % self.n_clusters
                self.n_queued -= 1
                self.queued[cluster] = False
                self.back_up(cluster)
                due -= 1
            if self.is_over(&self.place):
                self.reset(&self.place)
        return 0

    cdef inline i32 most_hopeful(self, i32 state) noexcept nogil:
        """An entry that is not yet known, drawn uniformly; or else the first with the best optimistic value."""
        cdef i32 best = self.first_entry[state]
        cdef i32 unknown = 0
        cdef i32 entry
        for entry in range(best, self.first_entry[state + 1]):
            if self.estimates.tallies[self.slot[entry]].visits < self.estimates.trusted:
                best = entry if reservoir_takes(&self.stream, &unknown) else best
            elif not unknown and self.estimates.hope(self.slot[entry]) > self.estimates.hope(self.slot[best]):
                best = entry
        return best

    cdef int note_border(self, i32 cluster, i32 landing) except -1 nogil:
        cdef i32 index = self.borders.number(<u64>cluster << 32 | landing)
        if index == self.predecessors.count:
            self.predecessors.add(1)
            (<Predecessor*>self.predecessors.data)[index] = Predecessor(cluster, self.first_predecessor[landing])
            self.first_predecessor[landing] = index + 1
        return 0

    cdef int back_up(self, i32 cluster) except -1 nogil:
        """Refresh a cluster, and queue those that lead to it if that has changed much."""
        cdef Bounds old = self.estimates.values[cluster]
        poll_interrupt(&self.work, self.estimates.refresh(cluster))
        cdef Bounds new = self.estimates.values[cluster]
        cdef bint has_risen = fabs(new.sure - old.sure) > self.tolerance * fabs(new.sure) + NEGLIGIBLE
        if not has_risen and fabs(new.upper - old.upper) <= self.tolerance * fabs(new.upper) + NEGLIGIBLE:
            return 0
        cdef i32 index = self.first_predecessor[cluster]
        cdef Predecessor* before
        while index:
            before = <Predecessor*>self.predecessors.data + index - 1
            if not self.queued[before.cluster]:
                self.queued[before.cluster] = True
                self.queue[(self.head + self.n_queued) % self.n_clusters] = before.cluster
                self.n_queued += 1
            index = before.next
        return 0

    cdef bint prefers(self, i32 slot, i32 other) noexcept nogil:
        return self.estimates.prefers(slot, other)
