/* Solves systems from C. It is also valid C++. */
#include "checks.h"

static int32_t stop_at_once(void* calls, const AshlarSolveResult* now) {
  ++*(int*)calls;
  return now->status == ASHLAR_SOLVE_RUNNING;
}

typedef struct Product {
  const AshlarMatrix* matrix;
  int calls_left, releases;
} Product;

static int32_t multiply(void* context, const AshlarBuffer* x, const AshlarBuffer* y, const AshlarStream* stream) {
  Product* const product = (Product*)context;
  const AshlarScalar one = {1, 0}, zero = {0, 0};
  if (product->calls_left-- == 0) return 7;
  return ashlar_spmv(product->matrix, x, y, one, zero, ASHLAR_OPERATION_NONE, stream);
}

static void release(void* context) { ++((Product*)context)->releases; }

/* The matrix is [[4, 2], [2, 2]], and b is [8, 6]. */
static void solve_with_a_callback(const AshlarMatrix* a, const AshlarBuffer* b) {
  const double guess[] = {0, 0};
  const AshlarIterativeOptions options = {sizeof options, ASHLAR_KRYLOV_MINRES, 0, 0, 0, 0, 0, 0, 0};
  Product product = {a, 2, 0};
  AshlarBuffer* x = upload(ASHLAR_TYPE_F64, guess, 2);
  AshlarOperator* map = NULL;
  AshlarIterativeSolver* solver = NULL;
  AshlarQueuedSolve* queued = NULL;
  AshlarSolveResult result;
  const char* words = "";
  SUCCEEDS(
      ashlar_operator_create(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 2, 2, multiply, NULL, release, &product, &map));
  SUCCEEDS(ashlar_iterative_solver_from_operator(map, &options, NULL, NULL, &solver));
  SUCCEEDS(ashlar_operator_destroy(map));
  FAILS(ashlar_iterative_solver_solve(solver, b, x, NULL, NULL, &result), ASHLAR_ERROR_STOPPED, "", "it returned 7");

  SUCCEEDS(ashlar_iterative_solver_queue(solver, b, x, &queued));
  SUCCEEDS(ashlar_queued_solve_cancel(queued));
  FAILS(ashlar_queued_solve_run(queued, NULL, NULL, &result), ASHLAR_ERROR_STOPPED, "", "cancelled");
  SUCCEEDS(ashlar_queued_solve_destroy(queued));
  EXPECT(holds(x, guess, 2));

  SUCCEEDS(ashlar_iterative_solver_solve(solver, b, x, NULL, NULL, &result));
  SUCCEEDS(ashlar_iterative_solver_explanation(solver, &words));
  EXPECT(result.status == ASHLAR_SOLVE_CONVERGED && strstr(words, "Converged after 2") && product.releases == 0);
  SUCCEEDS(ashlar_iterative_solver_destroy(solver));
  EXPECT(product.releases == 1);
  SUCCEEDS(ashlar_buffer_destroy(x));
}

static void fix_the_first_unknown(const AshlarMatrix* a, const AshlarBuffer* b) {
  const int32_t unknown = 0;
  const double value = 1, load[] = {4, 4};
  AshlarDirichletConditions* conditions = NULL;
  SUCCEEDS(ashlar_dirichlet_conditions_create(a, &unknown, 1, NULL, &conditions));
  SUCCEEDS(ashlar_dirichlet_conditions_apply(conditions, &value, 1, b, NULL));
  EXPECT(holds(b, load, 2));
  FAILS(ashlar_dirichlet_conditions_refresh(conditions, NULL), ASHLAR_ERROR_INVALID_OPERATION, "", "assemble");
  SUCCEEDS(ashlar_dirichlet_conditions_destroy(conditions));
}

int main(void) {
  /* [[4, 2], [2, 2]]. */
  const int32_t rows[] = {0, 0, 1, 1}, columns[] = {0, 1, 0, 1};
  const double values[] = {4, 2, 2, 2}, input[] = {8, 6}, forward[] = {2, 1}, solution[] = {1, 2};
  const AshlarScalar one = {1, 0}, zero = {0, 0};
  const AshlarIterativeOptions iterate = {
      sizeof iterate, ASHLAR_KRYLOV_CG, ASHLAR_PRECONDITIONER_ILU0, 0, 0, 0, 0, 0, 0};
  const AshlarDirectOptions factorise = {sizeof factorise, ASHLAR_STRUCTURE_SYMMETRIC, ASHLAR_VIEW_LOWER,
                                         ASHLAR_REORDERING_AUTO, 0};
  AshlarBuffer *b = upload(ASHLAR_TYPE_F64, input, 2), *x = upload(ASHLAR_TYPE_F64, input, 2);
  AshlarMatrix* a = NULL;
  AshlarIterativeSolver* iterative = NULL;
  AshlarDirectSolver* direct = NULL;
  AshlarSolveResult result;
  double norm = 0;
  int calls = 0;
  SUCCEEDS(ashlar_csr_from_host_triplets(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 2, 2, 4, rows, columns, values, &a));
  SUCCEEDS(ashlar_vector_norm(b, NULL, &norm));
  EXPECT(norm == 10);

  SUCCEEDS(ashlar_spsv(a, b, x, one, ASHLAR_TRIANGLE_LOWER, ASHLAR_DIAGONAL_NON_UNIT, ASHLAR_OPERATION_NONE, NULL));
  EXPECT(holds(x, forward, 2));
  FAILS(ashlar_spsv(a, b, x, one, 2, 0, 0, NULL), ASHLAR_ERROR_OUT_OF_RANGE, "triangle", "is 2");

  SUCCEEDS(ashlar_iterative_solver_create(a, &iterate, NULL, &iterative));
  FAILS(ashlar_iterative_solver_solve(iterative, b, x, stop_at_once, &calls, &result), ASHLAR_ERROR_STOPPED, "",
        "cancelled");
  EXPECT(calls == 1 && holds(x, forward, 2));
  SUCCEEDS(ashlar_iterative_solver_solve(iterative, b, x, NULL, NULL, &result));
  EXPECT(result.status == ASHLAR_SOLVE_CONVERGED && result.iterations == 1 && holds(x, solution, 2));

  SUCCEEDS(ashlar_vector_fill(x, zero, NULL));
  SUCCEEDS(ashlar_direct_solver_create(a, &factorise, NULL, &direct));
  SUCCEEDS(ashlar_direct_solver_solve(direct, b, x, 1));
  EXPECT(holds(x, solution, 2));

  solve_with_a_callback(a, b);
  fix_the_first_unknown(a, b);

  SUCCEEDS(ashlar_direct_solver_destroy(direct));
  SUCCEEDS(ashlar_iterative_solver_destroy(iterative));
  SUCCEEDS(ashlar_matrix_destroy(a));
  SUCCEEDS(ashlar_buffer_destroy(b));
  SUCCEEDS(ashlar_buffer_destroy(x));
  return summarise();
}
