# From a grid of cells to states and outcomes. The actions are up, down, left and right.

def number_cells(const u8[:, ::1] walls not None, const i32[:, ::1] starts not None):
    """Number the cells breadth first from distinct starts. Returns coordinates [n, 2] and moves' targets [n, 4]."""
    cdef i32 rows = walls.shape[0]
    cdef i32 columns = walls.shape[1]
    coordinates_array = np.empty((rows * columns, 2), np.int32)
    moves_array = np.empty((rows * columns, 4), np.int32)
    cdef i32[:, ::1] coordinates = coordinates_array
    cdef i32[:, ::1] moves = moves_array
    cdef i32[:, ::1] number = np.full((rows, columns), -1, np.int32)
    cdef i32[4] down = [-1, 1, 0, 0]
    cdef i32[4] right = [0, 0, -1, 1]
    cdef i32 action, row, column
    cdef i32 state = 0
    cdef i32 count = 0
    cdef i64 work = 0
    with nogil:
        while count < starts.shape[0]:
            coordinates[count, 0] = starts[count, 0]
            coordinates[count, 1] = starts[count, 1]
            number[starts[count, 0], starts[count, 1]] = count
            count += 1
        while state < count:
            for action in range(4):
                row = coordinates[state, 0] + down[action]
                column = coordinates[state, 1] + right[action]
                if not (0 <= row < rows and 0 <= column < columns) or walls[row, column]:
                    moves[state, action] = state
                    continue
                if number[row, column] < 0:
                    coordinates[count, 0] = row
                    coordinates[count, 1] = column
                    number[row, column] = count
                    count += 1
                moves[state, action] = number[row, column]
            state += 1
            poll_interrupt(&work, 8)
    return coordinates_array[:count], moves_array[:count]


def grid_outcomes(const i32[:, ::1] moves not None, const u8[::1] goal not None, double slip, double step_cost):
    """The outcome arrays of a grid whose moves slip to either side with the total probability `slip`."""
    cdef i32 n_states = moves.shape[0]
    # An action can go three ways: ahead, and to its two sides. Those that have no chance are left out.
    cdef i32[4][3] direction = [[0, 2, 3], [1, 2, 3], [2, 0, 1], [3, 0, 1]]
    cdef double[3] chance = [1 - slip, slip / 2, slip / 2]
    cdef i32 first_way = 1 if slip == 1 else 0
    cdef i32 end_way = 3 if slip / 2 > 0 else 1
    cdef OutcomeArrays result = OutcomeArrays(4 * n_states, 4 * <i64>n_states * end_way)
    cdef i32 state, action, way, target, outcome
    cdef i32 count = 0
    cdef i64 work = 0
    with nogil:
        for state in range(n_states):
            for action in range(4):
                for way in range(first_way, end_way):
                    target = moves[state, direction[action][way]]
                    outcome = result.first_outcome[4 * state + action]
                    while outcome < count and result.next_state[outcome] != target:
                        outcome += 1
                    if outcome < count:
                        result.probability[outcome] += chance[way]
                    else:
                        result.put(count, target, chance[way], 1 - step_cost if goal[target] else -step_cost)
                        count += 1
                result.first_outcome[4 * state + action + 1] = count
            poll_interrupt(&work, 16)
    return result.finish()
