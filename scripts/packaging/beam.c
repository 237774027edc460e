/* A steel beam of cubic elements, clamped at one end and bending under its own weight. The program assembles
 * its stiffness matrix from 3x3 blocks, and solves for the displacements by conjugate gradients. */
#include <stdio.h>
#include <stdlib.h>

#include "ashlar.h"

enum {
  ACROSS = 12,
  ALONG = 4 * ACROSS,
  ELEMENTS = ALONG * ACROSS * ACROSS,
  NODES = (ALONG + 1) * (ACROSS + 1) * (ACROSS + 1),
  CLAMPED = 3 * (ACROSS + 1) * (ACROSS + 1),
  PAIRS = 64 * ELEMENTS
};

static const double length = 4, young = 210e9, poisson = 0.3, weight = 7850 * 9.81;

static int32_t rows[PAIRS], columns[PAIRS], clamped[CLAMPED];
static double blocks[PAIRS][9], load[3 * NODES], displacements[3 * NODES];

static void check(int32_t status) {
  const char* message = "";
  if (status == ASHLAR_OK) return;
  ashlar_last_error(&message, NULL, NULL);
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static int32_t node(int element, int corner) {
  const int x = element / (ACROSS * ACROSS) + (corner & 1);
  const int y = element / ACROSS % ACROSS + (corner >> 1 & 1);
  const int z = element % ACROSS + (corner >> 2);
  return (x * (ACROSS + 1) + y) * (ACROSS + 1) + z;
}

static int sign(int corner, int axis) { return 2 * (corner >> axis & 1) - 1; }

/* The derivative along an axis of a corner's shape function, at one of Gauss's eight points of a unit cube.
 */
static double slope(int corner, int axis, int point) {
  double product = sign(corner, axis);
  for (int other = 0; other < 3; ++other) {
    if (other != axis) product *= (1 + sign(corner, other) * sign(point, other) * 0.5773502691896258) / 2;
  }
  return product;
}

/* Entry (i, j) of the block that joins corners a and b of an element. */
static double stiffness(int a, int b, int i, int j) {
  const double lambda = young * poisson / ((1 + poisson) * (1 - 2 * poisson));
  const double mu = young / (2 * (1 + poisson));
  double sum = 0;
  for (int point = 0; point < 8; ++point) {
    sum += lambda * slope(a, i, point) * slope(b, j, point) + mu * slope(a, j, point) * slope(b, i, point);
    for (int k = 0; k < 3 && i == j; ++k) sum += mu * slope(a, k, point) * slope(b, k, point);
  }
  return sum * length / ALONG / 8;
}

/* Each element gives a block for each pair of its eight nodes, and an eighth of its weight to each node. */
static void describe_beam(void) {
  const double side = length / ALONG;
  for (int pair = 0; pair < PAIRS; ++pair) {
    const int element = pair / 64, a = pair / 8 % 8, b = pair % 8;
    rows[pair] = node(element, a);
    columns[pair] = node(element, b);
    for (int k = 0; k < 9; ++k) blocks[pair][k] = element == 0 ? stiffness(a, b, k / 3, k % 3) : blocks[pair % 64][k];
    if (a == b) load[3 * rows[pair] + 2] -= weight * side * side * side / 8;
  }
  for (int unknown = 0; unknown < CLAMPED; ++unknown) clamped[unknown] = unknown;
}

/* A buffer of zeros, or of `values` if they are given. */
static AshlarBuffer* buffer(int32_t type, int64_t count, const void* values) {
  AshlarBuffer* result = NULL;
  check(ashlar_buffer_create(ASHLAR_DEVICE_PREFERRED, type, count, ASHLAR_MEMORY_DEFAULT, &result));
  if (values) check(ashlar_buffer_copy_from_host(result, type, values, count, NULL));
  return result;
}

int main(void) {
  const AshlarBsrShape shape = {NODES, NODES, 3, 3, ASHLAR_ROW_MAJOR};
  const AshlarIterativeOptions options = {
      sizeof options, ASHLAR_KRYLOV_CG, ASHLAR_PRECONDITIONER_BLOCK_JACOBI, 0, 0, 0, 0, 0, 0};
  AshlarAssemblyPlan* assembly = NULL;
  AshlarMatrix* matrix = NULL;
  AshlarIterativeSolver* solver = NULL;
  AshlarSolveResult result;
  const char* name = NULL;
  check(ashlar_device_name(ASHLAR_DEVICE_PREFERRED, &name));
  printf("Device     %s\n", name);

  describe_beam();
  check(
      ashlar_assembly_plan_from_host(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, shape, PAIRS, rows, columns, &assembly));
  check(ashlar_assembly_plan_assemble_from_host(assembly, blocks, 9 * PAIRS));
  check(ashlar_assembly_plan_matrix(assembly, &matrix));

  AshlarBuffer* fixed = buffer(ASHLAR_TYPE_I32, CLAMPED, clamped);
  AshlarBuffer* zeros = buffer(ASHLAR_TYPE_F64, CLAMPED, NULL);
  AshlarBuffer* b = buffer(ASHLAR_TYPE_F64, 3 * NODES, load);
  AshlarBuffer* x = buffer(ASHLAR_TYPE_F64, 3 * NODES, NULL);
  check(ashlar_apply_dirichlet(matrix, fixed, zeros, b, NULL));
  check(ashlar_iterative_solver_create(matrix, &options, NULL, &solver));
  check(ashlar_iterative_solver_solve(solver, b, x, NULL, NULL, &result));
  check(ashlar_buffer_copy_to_host(x, ASHLAR_TYPE_F64, displacements, 3 * NODES, NULL));

  const int converged = result.status == ASHLAR_SOLVE_CONVERGED;
  printf("Result     %s after %d iterations\n", converged ? "Converged" : "Stopped", (int)result.iterations);
  printf("Tip        sags %.4f mm\n", -1e3 * displacements[3 * NODES - 1]);

  ashlar_iterative_solver_destroy(solver);
  ashlar_buffer_destroy(x);
  ashlar_buffer_destroy(b);
  ashlar_buffer_destroy(zeros);
  ashlar_buffer_destroy(fixed);
  ashlar_matrix_destroy(matrix);
  ashlar_assembly_plan_destroy(assembly);
  return !converged;
}
