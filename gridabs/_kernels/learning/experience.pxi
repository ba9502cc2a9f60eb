# Episodes as an agent meets them behind the wrapper. An entry is a state and an action that it offers; a slot is a
# cluster and an action, and is what a learner keeps a value for.

cdef struct Place:
    u64 stream  # the world's own
    i32 state
    i32 moves  # of this episode


cdef class Learner:
    cdef Model model
    cdef bint is_direct  # whether an entry's number is that of its pair and of its one outcome in `model`
    cdef const i32[::1] label, first_entry, played, slot
    cdef i32 n_ground_pairs, max_steps
    cdef Place place
    cdef u64 stream  # the learner's own
    cdef i64 steps, work
    cdef public bint cancelled  # set from another thread to end `train` early

    def __init__(self, experience):
        self.is_direct = experience.mdp.deterministic
        self.model = (experience.translated if self.is_direct else experience.mdp).kernel
        self.model.prepare_samples()
        self.label = experience.labels
        self.first_entry = experience.translation.first
        self.played = experience.translation.played
        self.slot = experience.slot
        self.n_ground_pairs = experience.mdp.n_pairs
        self.max_steps = experience.max_steps

    def restart(self, u64 seed, i64 run):
        """Forget all, and draw from the two streams of `run`."""
        self.place.stream = new_stream(seed, 2 * run)
        self.stream = new_stream(seed, 2 * run + 1)
        self.steps = 0
        self.reset(&self.place)
        self.forget()

    def train(self, i64 until):
        """Go on until that many steps have been taken in all, and return that number."""
        cdef i64 count
        with nogil:
            while self.steps < until:
                count = min(until - self.steps, 1024)
                poll_interrupt(&self.work, self.learn(count))
                self.steps += count
                if self.cancelled:
                    with gil:
                        raise InterruptedError
        return self.steps

    def policy(self):
        """A mask of the ground pairs that it would now play, without exploring."""
        cdef u8[::1] chosen = np.zeros(self.n_ground_pairs, np.uint8)
        cdef i32 state, best, entry
        self.conclude()
        with nogil:
            for state in range(self.model.n_states):
                if not self.model.terminal[state]:
                    best = self.first_entry[state]
                    for entry in range(best + 1, self.first_entry[state + 1]):
                        if self.prefers(self.slot[entry], self.slot[best]):
                            best = entry
                    chosen[self.played[best]] = True
        return chosen.base.view(np.bool_)

    @cython.final
    cdef inline void reset(self, Place* place) noexcept nogil:
        """Start an episode in which there is a move to make. The Python side has checked that there is one."""
        place.moves = 0
        place.state = self.model.draw_start(&place.stream)
        while self.model.terminal[place.state]:
            place.state = self.model.draw_start(&place.stream)

    @cython.final
    cdef inline double move(self, Place* place, i32 entry) noexcept nogil:
        """Play `entry`, and return the reward."""
        cdef i32 outcome = entry if self.is_direct else self.model.sample_outcome(self.played[entry], &place.stream)
        place.state = self.model.next_state[outcome]
        place.moves += 1
        return self.model.reward[outcome]

    @cython.final
    cdef inline bint is_over(self, Place* place) noexcept nogil:
        return self.model.terminal[place.state] or place.moves == self.max_steps

    # The rules.

    cdef forget(self):
        pass

    cdef i64 learn(self, i64 steps) except -1 nogil:
        """Take that many steps, and return about how much work they were."""
        return 0

    cdef conclude(self):
        """Get ready for `prefers`."""

    cdef bint prefers(self, i32 slot, i32 other) noexcept nogil:
        return False


@cython.final
cdef class PythonLearner(Learner):
    """Drives `agent`, which has `act(state) -> entry`, `update(entry, reward, state)` and `values()` by slot."""
    cdef public object agent
    cdef const double[::1] values

    cdef i64 learn(self, i64 steps) except -1 nogil:
        cdef i32 entry
        cdef i64 _
        with gil:
            for _ in range(steps):
                entry = self.agent.act(self.place.state)
                reward = self.move(&self.place, entry)
                self.agent.update(entry, reward, self.place.state)
                if self.is_over(&self.place):
                    self.reset(&self.place)
        return 0

    cdef conclude(self):
        self.values = self.agent.values()

    cdef bint prefers(self, i32 slot, i32 other) noexcept nogil:
        return self.values[slot] > self.values[other]
