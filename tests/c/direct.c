/* Factorises from C. It is also valid C++. */
#include "checks.h"

static int32_t stop_at_the_factors(void* context, int32_t phase, double fraction) {
  *(double*)context += fraction;
  return phase == ASHLAR_PHASE_FACTORIZATION;
}

static int is_near(double value, double expected) { return value > expected - 1e-14 && value < expected + 1e-14; }

int main(void) {
  /* [[0, 1], [1, 3]], whose inverse is [[-3, 1], [1, 0]]. */
  const int32_t rows[] = {1, 1}, columns[] = {0, 1}, twice[] = {1, 1};
  const double values[] = {1, 3}, identity[] = {1, 0, 0, 1}, inverse[] = {-3, 1, 1, 0};
  const AshlarDirectOptions options = {sizeof options, ASHLAR_STRUCTURE_SYMMETRIC, ASHLAR_VIEW_LOWER,
                                       ASHLAR_REORDERING_NESTED_DISSECTION, 0};
  AshlarBuffer* x = upload(ASHLAR_TYPE_F64, identity, 4);
  const AshlarDenseView view = {x, 2, 2, 0, ASHLAR_ROW_MAJOR};
  AshlarMatrix* a = NULL;
  AshlarDirectSolver* solver = NULL;
  int32_t order[2] = {0, 0};
  int64_t counts[3] = {0, 0, 1};
  double found[3] = {0, 1, 0}, fractions = 0;
  const char* text = NULL;
  SUCCEEDS(ashlar_csr_from_host_triplets(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 2, 2, 2, rows, columns, values, &a));
  SUCCEEDS(ashlar_direct_solver_create(a, &options, NULL, &solver));
  SUCCEEDS(ashlar_nested_dissection(a, NULL, order, 2));
  FAILS(ashlar_direct_solver_set_permutation(solver, twice, 2), ASHLAR_ERROR_INVALID_ARGUMENT, "permutation", "second");
  SUCCEEDS(ashlar_direct_solver_set_permutation(solver, order, 2));

  FAILS(ashlar_direct_solver_factorize_with_progress(solver, stop_at_the_factors, &fractions), ASHLAR_ERROR_STOPPED, "",
        "cancelled");
  EXPECT(fractions >= 1);
  SUCCEEDS(ashlar_direct_solver_analyze_with_progress(solver, NULL, NULL));
  SUCCEEDS(ashlar_direct_solver_factor_bytes(solver, counts));
  EXPECT(counts[0] >= 24);
  SUCCEEDS(ashlar_direct_solver_description(solver, &text));
  EXPECT(strstr(text, "LDL") != NULL);
  SUCCEEDS(ashlar_direct_solver_warnings(solver, &text));
  EXPECT(text[0] == 0);

  SUCCEEDS(ashlar_direct_solver_solve_columns(solver, view, view, ASHLAR_OPERATION_TRANSPOSE));
  EXPECT(holds(x, inverse, 4));
  SUCCEEDS(ashlar_direct_solver_solve_host(solver, found, found, 2));
  EXPECT(is_near(found[0], 1) && is_near(found[1], 0));
  SUCCEEDS(ashlar_direct_solver_inertia(solver, counts, counts + 1, counts + 2));
  EXPECT(counts[0] == 1 && counts[1] == 1 && counts[2] == 0);
  SUCCEEDS(ashlar_direct_solver_perturbed_pivots(solver, counts));
  EXPECT(counts[0] == 0);
  SUCCEEDS(ashlar_direct_solver_determinant(solver, found, found + 1, found + 2));
  EXPECT(found[0] == -1 && found[1] == 0 && is_near(found[2], 0));
  SUCCEEDS(ashlar_direct_solver_estimate_condition(solver, found));
  EXPECT(is_near(found[0], 16));

  SUCCEEDS(ashlar_direct_solver_destroy(solver));
  SUCCEEDS(ashlar_matrix_destroy(a));
  SUCCEEDS(ashlar_buffer_destroy(x));
  return summarise();
}
