/* Finds modes, singular triplets and solutions from C, with no choice of a solver. It is also valid C++. */
#include "checks.h"

static int is_near(double value, double expected) { return value > expected - 1e-12 && value < expected + 1e-12; }

static int32_t stop_at_once(void* context, const AshlarSolveResult* now) {
  *(int32_t*)context = now->status;
  return 1;
}

int main(void) {
  /* [[1, 2], [2, -2]], whose eigenvalues are -3 and 2. */
  const int32_t rows[] = {0, 0, 1, 1}, columns[] = {0, 1, 0, 1};
  const double entries[] = {1, 2, 2, -2}, load[] = {5, -2}, zeros[] = {0, 0};
  AshlarBuffer *b = upload(ASHLAR_TYPE_F64, load, 2), *x = upload(ASHLAR_TYPE_F64, zeros, 2), *u = NULL, *v = NULL;
  AshlarMatrix* a = NULL;
  AshlarOperator* map = NULL;
  AshlarSolveResult result;
  AshlarEigenOptions options;
  AshlarLeastSquaresOptions damped = {sizeof damped, 1, 0, 0, 0};
  double values[2], residuals[2], found[2];
  int32_t status = -1;
  const char* text = NULL;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  SUCCEEDS(
      ashlar_csr_from_host_triplets(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 2, 2, 4, rows, columns, entries, &a));
  SUCCEEDS(ashlar_operator_from_matrix(a, &map));

  SUCCEEDS(ashlar_eigenpairs(map, NULL, ASHLAR_EIGEN_NEAREST, 1, 1, &options, NULL, NULL, NULL, values, residuals, &u,
                             &result, &text));
  SUCCEEDS(ashlar_buffer_copy_to_host(u, ASHLAR_TYPE_F64, found, 2, NULL));
  EXPECT(result.status == ASHLAR_SOLVE_CONVERGED && is_near(values[0], 2) && is_near(found[0], 2 * found[1]));
  SUCCEEDS(ashlar_buffer_destroy(u));
  FAILS(ashlar_eigenpairs(map, map, ASHLAR_EIGEN_LOWEST, 0, 1, NULL, NULL, NULL, NULL, values, residuals, &u, &result,
                          &text),
        ASHLAR_ERROR_INVALID_ARGUMENT, "mass", "indefinite");
  SUCCEEDS(ashlar_singular_triplets(map, 2, NULL, NULL, NULL, NULL, values, residuals, &u, &v, &result, &text));
  EXPECT(is_near(values[0], 3) && is_near(values[1], 2) && is_near(residuals[1], 0));

  /* The normal equations are [[6, -2], [-2, 9]] x = [1, 14]. */
  SUCCEEDS(ashlar_least_squares(map, b, x, &damped, NULL, NULL, NULL, &result));
  SUCCEEDS(ashlar_buffer_copy_to_host(x, ASHLAR_TYPE_F64, found, 2, NULL));
  EXPECT(is_near(found[0], 0.74) && is_near(found[1], 1.72));

  FAILS(ashlar_solve(a, b, x, NULL, stop_at_once, &status, NULL, &result, &text), ASHLAR_ERROR_STOPPED, "",
        "cancelled");
  EXPECT(status == ASHLAR_SOLVE_RUNNING);
  SUCCEEDS(ashlar_solve(a, b, x, NULL, NULL, NULL, NULL, &result, &text));
  EXPECT(result.status == ASHLAR_SOLVE_CONVERGED && strstr(text, "LDL") != NULL);
  SUCCEEDS(ashlar_solve_host(a, load, 2, found, 2, NULL, NULL, &result, &text));
  EXPECT(is_near(found[0], 1) && is_near(found[1], 2) && holds(x, found, 2));

  SUCCEEDS(ashlar_operator_destroy(map));
  SUCCEEDS(ashlar_matrix_destroy(a));
  SUCCEEDS(ashlar_buffer_destroy(b));
  SUCCEEDS(ashlar_buffer_destroy(x));
  SUCCEEDS(ashlar_buffer_destroy(u));
  SUCCEEDS(ashlar_buffer_destroy(v));
  return summarise();
}
