/* Solves with multigrid from C. It is also valid C++. */
#include "checks.h"

enum { kNodes = 300, kRows = 2 * kNodes, kEntries = 4 * kRows };

/* Two chains of springs, each held at its first node. Their unknowns alternate. */
static AshlarMatrix* chains(void) {
  static int32_t rows[kEntries], columns[kEntries];
  static double values[kEntries];
  AshlarMatrix* a = NULL;
  int count = 0;
  for (int row = 0; row < kRows; ++row) {
    for (int corner = 0; corner < (row < 2 ? 1 : 4); ++corner, ++count) {
      rows[count] = row - 2 * (corner / 2);
      columns[count] = row - 2 * (corner % 2);
      values[count] = corner % 3 == 0 ? 1 : -1;
    }
  }
  SUCCEEDS(ashlar_csr_from_host_triplets(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, kRows, kRows, count, rows, columns,
                                         values, &a));
  return a;
}

/* A unit force on the last node stretches every spring by one. */
static void solve(const AshlarIterativeSolver* solver) {
  static double load[kRows], start[kRows], found[kRows];
  AshlarSolveResult result;
  load[kRows - 1] = 1;
  AshlarBuffer *b = upload(ASHLAR_TYPE_F64, load, kRows), *x = upload(ASHLAR_TYPE_F64, start, kRows);
  SUCCEEDS(ashlar_iterative_solver_solve(solver, b, x, NULL, NULL, &result));
  SUCCEEDS(ashlar_buffer_copy_to_host(x, ASHLAR_TYPE_F64, found, kRows, NULL));
  EXPECT(result.status == ASHLAR_SOLVE_CONVERGED && result.iterations < 20);
  EXPECT(found[kRows - 1] > kNodes - 1e-3 && found[kRows - 1] < kNodes + 1e-3);
  SUCCEEDS(ashlar_buffer_destroy(b));
  SUCCEEDS(ashlar_buffer_destroy(x));
}

int main(void) {
  static double coordinates[kRows];
  const AshlarIterativeOptions iterate = {
      sizeof iterate, ASHLAR_KRYLOV_CG, ASHLAR_PRECONDITIONER_MULTIGRID, 0, 0, 0, 0, 0, 0};
  AshlarMatrix* a = chains();
  AshlarIterativeSolver* solver = NULL;
  AshlarMultigrid* multigrid = NULL;
  AshlarOperator* cycle = NULL;
  AshlarBuffer* modes = NULL;
  const char* words = "";
  int64_t levels = 0, bytes = 0;
  double complexity = 0;
  SUCCEEDS(ashlar_iterative_solver_create(a, &iterate, NULL, &solver));
  SUCCEEDS(ashlar_iterative_solver_preconditioner_description(solver, &words));
  EXPECT(strstr(words, "Coarsening stopped") != NULL);
  solve(solver);

  for (int node = 0; node < kNodes; ++node) coordinates[2 * node] = node;
  SUCCEEDS(ashlar_rigid_body_modes(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, coordinates, kRows, 2, 0, &modes));
  AshlarMultigridOptions options = {sizeof options, {modes, kRows, 3, 0, ASHLAR_ROW_MAJOR}, 7};
  FAILS(ashlar_multigrid_create(a, &options, NULL, &multigrid), ASHLAR_ERROR_INVALID_ARGUMENT, "block_size", "divide");
  options.block_size = 2;
  SUCCEEDS(ashlar_multigrid_create(a, &options, NULL, &multigrid));
  SUCCEEDS(ashlar_buffer_destroy(modes));
  SUCCEEDS(ashlar_multigrid_refresh(multigrid));
  SUCCEEDS(ashlar_multigrid_sizes(multigrid, &levels, &complexity, &bytes));
  EXPECT(levels > 1 && complexity > 1 && bytes > 0);
  SUCCEEDS(ashlar_multigrid_description(multigrid, &words));
  EXPECT(strstr(words, "Near-null vectors: 3") != NULL);
  SUCCEEDS(ashlar_operator_from_multigrid(multigrid, &cycle));
  SUCCEEDS(ashlar_multigrid_destroy(multigrid));
  SUCCEEDS(ashlar_iterative_solver_set_preconditioner(solver, cycle));
  SUCCEEDS(ashlar_operator_destroy(cycle));
  solve(solver);
  SUCCEEDS(ashlar_iterative_solver_destroy(solver));
  SUCCEEDS(ashlar_matrix_destroy(a));
  return summarise();
}
