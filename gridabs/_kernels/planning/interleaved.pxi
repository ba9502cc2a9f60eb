# UCT on several episodes at once, so that their rollouts can be walked together. Each episode goes as it would alone.

@cython.final
cdef class InterleavedSearch(Agent):
    cdef list searches
    cdef void* playing[LANES]  # those of the searches that are in an episode, and then the others
    cdef i32 n_playing

    def __init__(self, *arguments):
        """Those of `TreeSearch`."""
        self.searches = [TreeSearch(*arguments) for _ in range(LANES)]
        super().__init__((<TreeSearch>self.searches[0]).ground)
        self.lanes = LANES
        for lane, search in enumerate(self.searches):
            self.playing[lane] = <void*>search

    cdef i32 play_episodes(self, Ledger ledger, u64 seed, i64 first, i64 end, i32 max_steps) except -1 nogil:
        cdef i32 lane
        cdef i32 last_state = 0
        self.n_playing = 0
        while first < end or self.n_playing:
            while first < end and self.n_playing < LANES:
                (<TreeSearch>self.playing[self.n_playing]).start(seed, first, max_steps)
                first += 1
                self.n_playing += 1
            for lane in range(self.n_playing - 1, -1, -1):
                if (<TreeSearch>self.playing[lane]).is_over():
                    last_state = (<TreeSearch>self.playing[lane]).finish(ledger)
                    self.n_playing -= 1
                    self.playing[lane], self.playing[self.n_playing] = self.playing[self.n_playing], self.playing[lane]
            if self.n_playing:
                self.move_all(ledger)
            self.tick(4)
        return last_state

    cdef int move_all(self, Ledger ledger) except -1 nogil:
        cdef Walk[LANES] walks
        cdef i32[LANES] lane_of  # by walk
        cdef i32 lane, count, i, _
        for lane in range(self.n_playing):
            (<TreeSearch>self.playing[lane]).plant_own_root()
        for _ in range((<TreeSearch>self.playing[0]).budget):
            count = 0
            for lane in range(self.n_playing):
                lane_of[count] = lane
                count += (<TreeSearch>self.playing[lane]).simulate_up_to(&walks[count])
            if count == LANES:  # the same call twice, so that the compiler unrolls one
                (<TreeSearch>self.playing[0]).rollouts.walks.walk(walks, LANES)
            elif count:
                (<TreeSearch>self.playing[0]).rollouts.walks.walk(walks, count)
            for i in range(count):
                (<TreeSearch>self.playing[lane_of[i]]).back_up(walks[i].total)
            self.tick(self.n_playing * (<TreeSearch>self.playing[0]).depth)
        for lane in range(self.n_playing):
            self.simulations += (<TreeSearch>self.playing[lane]).budget
            (<TreeSearch>self.playing[lane]).move_as_recommended(ledger)
        return 0
