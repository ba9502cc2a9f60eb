# Stepping one environment, in the ground model or through an abstraction.

from cpython.number cimport PyNumber_Index


@cython.final
cdef class View:
    """A model as an agent meets it: what it is shown of each state, and which pair each of its actions plays.

    State `s` offers the actions `action[first[s]:first[s + 1]]`. The ground view has no `labels` and no `played`.
    """
    cdef Model model
    cdef const i32[::1] labels, first, action, played
    cdef bint ground
    cdef readonly bint complete  # every state offers every action
    cdef tuple arguments

    def __init__(self, mdp, labels=None, translation=None):
        self.model = mdp.kernel
        self.ground = labels is None
        self.arguments = (mdp, labels, translation)
        if self.ground:
            self.first = mdp.first_pair
            self.action = mdp.action
        else:
            self.first = translation.first
            self.action = translation.action
            self.labels = labels
            self.played = translation.played
        self.complete = self.model.complete and self.action.shape[0] == self.model.n_pairs

    def __reduce__(self):
        return View, self.arguments

    def __deepcopy__(self, memo):
        return self

    cdef inline i32 shown(self, i32 state) noexcept nogil:
        return state if self.ground else self.labels[state]

    cdef inline i32 find(self, i32 state, i64 action) noexcept nogil:
        """The ground pair that `action` plays in `state`, or -1 if it is not offered."""
        cdef i32 entry
        if self.ground:
            return self.model.find_pair(state, action)
        if self.complete:
            return self.played[state * self.model.n_actions + action] if 0 <= action < self.model.n_actions else -1
        for entry in range(self.first[state], self.first[state + 1]):
            if self.action[entry] == action:
                return self.played[entry]
        return -1

    cdef inline i64 read_action(self, action) except -1:
        try:
            number = action if type(action) is int else PyNumber_Index(action)
            if 0 <= <i64>number < self.model.n_actions:
                return <i64>number
        except (TypeError, OverflowError):
            pass
        raise InputError(f"the action must be a whole number from 0 to {self.model.n_actions - 1}, not {action!r}")

    cdef inline i32 read_state(self, state) except -1:
        cdef i64 number = state
        if not 0 <= number < self.model.n_states:
            raise InputError(f"the environment is in state {number}, which its model does not have")
        return number

    cdef inline i32 choose(self, i32 state, i64 action, bint ignored) except -2:
        """As `find`, but an action that is not offered is an error, unless it will be `ignored`."""
        cdef i32 pair = self.find(state, action)
        if pair < 0 and not ignored:
            offered = np.asarray(self.action[self.first[state]:self.first[state + 1]]).tolist()
            raise InputError(
                f'action {action} is not available in state {state}, which has {offered}; see info["action_mask"]'
            )
        return pair

    cdef inline i64 ground_action(self, i32 state, i64 action, bint ignored) except -1:
        cdef i32 pair = self.choose(state, action, ignored or self.model.terminal[state])
        return action if pair < 0 else self.model.action[pair]

    cdef void mark(self, i32 state, u8* mask, const u8* allowed) noexcept nogil:
        """Set in `mask` the offered actions; with `allowed`, only those whose ground action it has set."""
        cdef i32 entry
        for entry in range(self.first[state], self.first[state + 1]):
            mask[self.action[entry]] = allowed == NULL or allowed[self.model.action[self.played[entry]]]

    def mask(self, i32 state, allowed=None):
        """[n_actions] The int8 mask of a state's actions. `allowed` is a mask of ground actions to translate."""
        if state < 0:
            raise InputError("call reset() first")
        mask = np.zeros(self.model.n_actions, np.int8)
        if allowed is not None:
            allowed = np.array(allowed, np.bool_).reshape(self.model.n_actions)
        self.mark(self.read_state(state), <u8*>data_of(mask), NULL if allowed is None else <u8*>data_of(allowed))
        return mask


@cython.auto_pickle(True)
cdef class Stepper:
    """The compiled half of an environment."""
    cdef View view
    cdef readonly i32 state  # -1 before the first reset
    cdef u64 stream
    cdef bint render_each_step
    cdef object show  # from a state to its observation; None if that is its number

    def __init__(self, View view not None, bint render_each_step, observe):
        self.show = observe
        self.view = view
        self.state = -1
        self.render_each_step = render_each_step

    def _restart(self, seed, i32 start):
        if seed is not None:
            self.stream = new_stream(seed, 0)
        self.state = self.view.model.draw_start(&self.stream) if start < 0 else start
        return self.observation(), self.report()

    cdef inline object observation(self):
        if self.show is None:
            return self.state
        return self.show(self.state)

    def step(self, action):
        """Play `action`. Returns the state, reward, terminated, truncated and info. A terminal state absorbs."""
        if self.view is None or self.state < 0:
            raise InputError("call reset() before step()")
        cdef Model model = self.view.model
        cdef i32 pair = self.view.choose(self.state, self.view.read_action(action), model.terminal[self.state])
        cdef i32 outcome
        cdef double reward = 0
        if not model.terminal[self.state]:
            outcome = model.draw_outcome(pair, &self.stream)
            self.state = model.next_state[outcome]
            reward = model.reward[outcome]
        return self.observation(), reward, model.terminal[self.state] != 0, False, self.report()

    cdef inline dict report(self):
        if self.render_each_step:
            self.render()
        return {} if self.view.complete else {"action_mask": self.view.mask(self.state)}

    def action_masks(self):
        """[n_actions] An int8 mask of the actions that the current state has."""
        return self.view.mask(self.state)


@cython.auto_pickle(True)
cdef class Translator:
    """The compiled half of a wrapper around `self.env`."""
    cdef View view
    cdef readonly i32 ground_state  # -1 before the first reset
    cdef object allowed  # the latest mask of ground actions that the environment gave
    cdef object source  # the `Stepper` to read the state from, where the observation is not its number
    cdef object show  # from a cluster to its observation; None if that is its number

    cdef bint over_options  # whether the environment's actions are options, which pass through with their masks

    def __init__(self, View view not None, source, observe, bint over_options):
        self.over_options = over_options
        self.view = view
        self.source = source
        self.show = observe
        self.ground_state = -1

    def _observe(self, state, info):
        return self.observe(state, info)

    cdef inline tuple observe(self, state, info):
        self.ground_state = self.view.read_state(state if self.source is None else self.source.state)
        cdef dict extended = {**info, "ground_state": self.ground_state}
        self.allowed = extended.get("action_mask")
        if not self.over_options and (self.allowed is not None or not self.view.complete):
            extended["action_mask"] = self.view.mask(self.ground_state, self.allowed)
        if self.show is None:
            return self.view.shown(self.ground_state), extended
        return self.show(self.view.shown(self.ground_state)), extended

    def step(self, action):
        """Play what `action` means in this state. Returns the cluster, reward, terminated, truncated and info."""
        if self.view is None or self.ground_state < 0:
            raise InputError("call reset() before step()")
        played = action
        if not self.over_options:
            played = self.view.ground_action(self.ground_state, self.view.read_action(action), False)
        state, reward, terminated, truncated, info = self.env.step(played)
        cluster, info = self.observe(state, info)
        return cluster, reward, terminated, truncated, info

    def action_masks(self):
        """[n_actions] An int8 mask of the actions that can be chosen now."""
        if self.over_options:
            return self.env.get_wrapper_attr("action_masks")()
        return self.view.mask(self.ground_state, self.allowed)
