"""The sure SVM solver: an interior-point method.

Its ten steps or so hardly depend on the data, whereas coordinate descent and SMO need millions when samples
outnumber voxels or the patterns are large.
"""

from decodelab.kernels.cholesky import factorise, solve
from decodelab.kernels.compiler import subroutine
from decodelab.kernels.lanes import LaneArray, Lanes, choose, maximum, minimum, rounding_of, total, width_of, zero_of
from decodelab.kernels.problems import LOOSEST_TOLERANCE, Vector, least, rounding_error

N_VECTORS = 17

_TO_BOUNDARY = 0.995
# The tolerance in units of the margin, and the most steps: in single precision, and in double.
_SINGLE, _DOUBLE = (1e-4, 30), (1e-8, 100)
# The gap must close further than the equations hold, since samples near their margin settle only with its root.
_GAP_SHARE = 0.001
# Multipliers start this many times larger than orthogonal samples would need. That saves 5 steps of 13.
_START = 30
# In rare problems, Mehrotra's steps go round in a circle. After so many, each aims at a fixed share of the gap.
_BOLD_STEPS, _CAUTIOUS_SHARE = 30, 0.3


@subroutine
def solve_interior(
    gram: LaneArray,
    uncentred_diagonal: Lanes,
    signs: Vector,
    targets: Vector,
    costs: Vector,
    budget: float,
    copies: int,
    beta: LaneArray,
    system: LaneArray,
    vectors: LaneArray,
) -> Lanes:
    """Solve the dual into `beta` by Mehrotra's predictor-corrector method. Returns 1 where it converged, else 0.

    `slack[0]` and `slack[1]` are the multipliers' distances to the lower and the upper end of their box, and `force`
    holds the multipliers of those bounds. Newton steps solve K beta + bias - y = force[0] - force[1] and
    sum(beta) = 0, while the products slack * force are led to zero together. With a `budget`, they also solve
    signsᵀ multipliers = budget, whose own multiplier `epsilon` adds signs * epsilon to the first equation.
    """
    m, n, zero = len(signs), len(signs) // copies, zero_of(gram)
    slack, force, aim, force_step, per_slack = vectors[0:2], vectors[2:4], vectors[4:6], vectors[6:8], vectors[8:10]
    multipliers, residual, stiffness, step = vectors[10], vectors[11], vectors[12], vectors[13]
    bias_response, epsilon_response, sums = vectors[14], vectors[15], vectors[16]
    is_single = width_of(gram) > 1
    finest, most_steps = _SINGLE if is_single else _DOUBLE

    size = zero + 1e-30
    for i in range(n):
        size += gram[i, i] * (1 / n)
    # This keeps a singular K factorisable. It slows the steps, but does not move the solution.
    lift = (0.25 if is_single else 16) * rounding_of(gram) * n * size
    scale = minimum(size * least(costs), 1)
    loosest = LOOSEST_TOLERANCE * (scale if is_single else zero + 1)
    for k in range(m):
        start = minimum(_START / size, costs[k] / 2)
        multipliers[k] = signs[k] * start
        for side in range(2):
            slack[side, k] = start if (side == 0) == (signs[k] > 0) else costs[k] - start
            force[side, k] = start / slack[side, k]

    bias = epsilon = trusted = zero
    going = zero + 1
    for n_steps in range(most_steps):
        # How far is this point from the solution? A lane that has arrived keeps its beta.
        beta_sum = spent = gap = error = zero
        for i in range(n):
            sums[i] = multipliers[i] if copies == 1 else multipliers[2 * i] + multipliers[2 * i + 1]
            beta[i] = choose(going, sums[i], beta[i])
            beta_sum += sums[i]
        _copy_and_multiply(gram, n, sums, system, step)
        for i in range(n):
            fitted = step[i] + bias
            for k in range(copies * i, copies * (i + 1)):
                residual[k] = targets[k] - signs[k] * epsilon - fitted
                error = maximum(error, abs(residual[k] + force[0, k] - force[1, k]))
                gap += slack[0, k] * force[0, k] + slack[1, k] * force[1, k]
                spent += signs[k] * multipliers[k]
                per_slack[0, k], per_slack[1, k] = 1 / slack[0, k], 1 / slack[1, k]
                stiffness[k] = force[0, k] * per_slack[0, k] + force[1, k] * per_slack[1, k]
        overspent = spent - budget if budget else zero
        tolerance = maximum(finest * scale, rounding_error(sums, n, maximum(size, uncentred_diagonal)))
        error = maximum(error, (abs(beta_sum) + abs(overspent)) * size * (1 / n))
        is_done = (error <= tolerance) * (gap <= _GAP_SHARE * tolerance * spent)
        trusted = maximum(trusted, going * is_done * (tolerance <= loosest))
        going = going * (1 - is_done) * (gap >= 0)
        if total(going) == 0:
            break

        # One factorisation serves both steps, and says how the multipliers respond to the bias and to epsilon.
        for i in range(n):
            own = stiffness[i] if copies == 1 else 1 / (1 / stiffness[2 * i] + 1 / stiffness[2 * i + 1])
            system[i, i] = gram[i, i] + own + lift
        factorise(system, n)
        for k in range(m):
            bias_response[k], epsilon_response[k], aim[0, k], aim[1, k] = zero + 1, zero + signs[k], zero, zero
        bias_effect = _solve_newton(system, stiffness, signs, copies, bias_response, sums)[0]
        coupling, epsilon_effect = (
            _solve_newton(system, stiffness, signs, copies, epsilon_response, sums) if budget else (zero, zero)
        )

        # The predictor aims at a gap of zero. The corrector is then taken, as far as the boxes allow.
        length = bias_step = epsilon_step = zero
        for is_predictor in (True, False):
            for k in range(m):
                step[k] = residual[k] + aim[0, k] * per_slack[0, k] - aim[1, k] * per_slack[1, k]
            step_sum, step_spent = _solve_newton(system, stiffness, signs, copies, step, sums)
            bias_step = (step_sum + beta_sum) / bias_effect
            if budget:  # the two constraints together, by elimination
                epsilon_step = (step_spent + overspent - bias_step * coupling) / (
                    epsilon_effect - coupling * coupling / bias_effect
                )
                bias_step -= coupling / bias_effect * epsilon_step
            overshoot = zero + _TO_BOUNDARY
            for k in range(m):
                step[k] -= bias_step * bias_response[k] + epsilon_step * epsilon_response[k]
                for side in range(2):
                    shrinks = (2 * side - 1) * step[k] * per_slack[side, k]
                    force_step[side, k] = aim[side, k] * per_slack[side, k] + force[side, k] * (shrinks - 1)
                    overshoot = maximum(overshoot, maximum(shrinks, (0 - force_step[side, k]) / force[side, k]))
            length = _TO_BOUNDARY / overshoot
            if is_predictor:
                # The further the predictor got, the more boldly the corrector may aim at zero.
                is_bold = n_steps < _BOLD_STEPS
                share = (1 - length) * (1 - length) * (1 - length) if is_bold else zero + _CAUTIOUS_SHARE
                centre = share * gap * (0.5 / m)
                for k in range(m):
                    curvature = step[k] if is_bold else zero
                    aim[0, k] = centre - curvature * force_step[0, k]
                    aim[1, k] = centre + curvature * force_step[1, k]

        bias += length * bias_step
        epsilon += length * epsilon_step
        for k in range(m):
            multipliers[k] += length * step[k]
            for side in range(2):
                slack[side, k] += (1 - 2 * side) * length * step[k]
                force[side, k] += length * force_step[side, k]
    return trusted


@subroutine
def _copy_and_multiply(gram: LaneArray, n: int, x: LaneArray, system: LaneArray, product: LaneArray) -> None:
    """K x, and K's lower triangle into `system`. With many samples, each pass over K costs more than its arithmetic."""
    for i in range(n):
        own, factor = gram[i, i] * x[i], x[i]
        for j in range(i):
            entry = system[i, j] = gram[i, j]
            own += entry * x[j]
            product[j] += entry * factor
        product[i] = own


@subroutine
def _solve_newton(
    factor: LaneArray, stiffness: LaneArray, signs: Vector, copies: int, x: LaneArray, sums: LaneArray
) -> tuple[Lanes, Lanes]:
    """Overwrite x with the solution of (K + diag(stiffness)) x = x. Returns its sum, and its product with the signs.

    A sample's two multipliers in a regression act as springs in series, so the system has one row for both.
    """
    n = len(signs) // copies
    if copies == 1:
        solve(factor, x, n)
    else:
        for i in range(n):
            first, second = stiffness[2 * i], stiffness[2 * i + 1]
            sums[i] = (x[2 * i] * second + x[2 * i + 1] * first) / (first + second)
        solve(factor, sums, n)
        for i in range(n):
            first, second, apart = stiffness[2 * i], stiffness[2 * i + 1], x[2 * i] - x[2 * i + 1]
            x[2 * i] = (sums[i] * second + apart) / (first + second)
            x[2 * i + 1] = (sums[i] * first - apart) / (first + second)
    plain = signed = zero_of(x)
    for k in range(len(signs)):
        plain += x[k]
        signed += signs[k] * x[k]
    return plain, signed
