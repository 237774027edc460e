/* Solves across ranks from C, on a communicator of the program's own. It is also valid C++.
 *
 * With STANDARD_ABI it passes the bare handle, and otherwise the table of ashlar_mpi.h. With an argument it leaves MPI
 * to the library, and its last rank exits early. */
#include "../c/checks.h"
#include "ashlar_mpi.h"

enum { kNodes = 2500, kTriplets = 4 * kNodes };

/* A chain of springs, held at one end. Each rank gives the springs before its own nodes. */
static int32_t chain(const AshlarCommunicator* ranks, int rank, int is_spoilt, AshlarDistributedMatrix** a) {
  static int64_t rows[kTriplets], columns[kTriplets];
  static double values[kTriplets];
  int count = 0;
  for (int node = rank * kNodes; node < (rank + 1) * kNodes; ++node) {
    for (int corner = 0; corner < (node == 0 ? 1 : 4); ++corner, ++count) {
      rows[count] = node - corner / 2;
      columns[count] = node - corner % 2;
      values[count] = corner % 3 == 0 ? 1 : -1;
    }
  }
  return ashlar_distributed_matrix_from_triplets(ranks, ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 1, kNodes,
                                                 is_spoilt ? NULL : rows, columns, count, values, count, a);
}

static int message_has(const char* words) {
  const char* message = "";
  ashlar_last_error(&message, NULL, NULL);
  return strstr(message, words) != NULL;
}

/* A unit force on the last node stretches every spring by one. */
static void solve(const AshlarCommunicator* ranks) {
  static double load[kNodes], start[kNodes], found[kNodes];
  const AshlarIterativeOptions iterate = {sizeof iterate, ASHLAR_KRYLOV_CG, 0, 0, 0, 0, 0, 0, 0};
  AshlarDistributedMatrix* a = NULL;
  AshlarOperator *product = NULL, *cycle = NULL;
  AshlarMultigrid* multigrid = NULL;
  AshlarIterativeSolver* solver = NULL;
  AshlarSolveResult result;
  int32_t rank = 0, size = 0;
  int64_t global_rows = 0, first_row = 0;
  SUCCEEDS(ashlar_communicator_rank(ranks, &rank, &size));
  const int is_last = rank == size - 1;
  EXPECT(chain(ranks, rank, is_last, &a) == (is_last ? ASHLAR_ERROR_NULL : ASHLAR_ERROR_INVALID_ARGUMENT));
  EXPECT(message_has("row_indices is null"));
  SUCCEEDS(chain(ranks, rank, 0, &a));
  SUCCEEDS(ashlar_distributed_matrix_rows(a, &global_rows, &first_row));
  EXPECT(global_rows == size * kNodes && first_row == rank * kNodes);

  SUCCEEDS(ashlar_operator_from_distributed_matrix(a, &product));
  SUCCEEDS(ashlar_multigrid_from_operator(product, NULL, NULL, &multigrid));
  SUCCEEDS(ashlar_operator_from_multigrid(multigrid, &cycle));
  SUCCEEDS(ashlar_iterative_solver_from_operator(product, &iterate, NULL, NULL, &solver));
  SUCCEEDS(ashlar_iterative_solver_set_preconditioner(solver, cycle));
  load[kNodes - 1] = is_last;
  AshlarBuffer *b = upload(ASHLAR_TYPE_F64, load, kNodes), *x = upload(ASHLAR_TYPE_F64, start, kNodes);
  EXPECT(ashlar_iterative_solver_solve(solver, is_last ? NULL : b, x, NULL, NULL, &result) && message_has("b is null"));
  SUCCEEDS(ashlar_iterative_solver_solve(solver, b, x, NULL, NULL, &result));
  SUCCEEDS(ashlar_buffer_copy_to_host(x, ASHLAR_TYPE_F64, found, kNodes, NULL));
  EXPECT(result.status == ASHLAR_SOLVE_CONVERGED && result.iterations < 25);
  EXPECT(found[0] > first_row + 0.999 && found[0] < first_row + 1.001);

  SUCCEEDS(ashlar_buffer_destroy(b));
  SUCCEEDS(ashlar_buffer_destroy(x));
  SUCCEEDS(ashlar_iterative_solver_destroy(solver));
  SUCCEEDS(ashlar_operator_destroy(cycle));
  SUCCEEDS(ashlar_multigrid_destroy(multigrid));
  SUCCEEDS(ashlar_operator_destroy(product));
  SUCCEEDS(ashlar_distributed_matrix_destroy(a));
}

static int exit_early(void) {
  AshlarCommunicator* world = NULL;
  AshlarDistributedMatrix* a = NULL;
  int32_t rank = 0, size = 0;
  SUCCEEDS(ashlar_communicator_world(&world));
  SUCCEEDS(ashlar_communicator_rank(world, &rank, &size));
  for (int attempt = 0; attempt < 2 && rank < size - 1; ++attempt) {
    FAILS(chain(world, rank, 0, &a), ASHLAR_ERROR_INVALID_OPERATION, "", "another is exiting");
  }
  return summarise();
}

int main(int argument_count, char** arguments) {
  AshlarCommunicator* ranks = NULL;
  AshlarDistributedMatrix* a = NULL;
  MPI_Comm half;
  MPI_Request request;
  int rank = 0, mail = 0, has_mail = 1;
  if (argument_count > 1) return exit_early();
  MPI_Init(&argument_count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
#ifdef STANDARD_ABI
  SUCCEEDS(ashlar_communicator_from_handle((intptr_t)half, &ranks));
#else
  SUCCEEDS(ashlar_communicator_from_mpi(half, &ranks));
#endif

  /* None of the library's messages reaches the program. */
  MPI_Irecv(&mail, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &request);
  solve(ranks);
  MPI_Test(&request, &has_mail, MPI_STATUS_IGNORE);
  EXPECT(!has_mail);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&half);
  MPI_Finalize();

  if (rank % 2 == 0) FAILS(chain(ranks, rank / 2, 0, &a), ASHLAR_ERROR_INVALID_OPERATION, "", "has been finalised");
  SUCCEEDS(ashlar_communicator_destroy(ranks));
  return summarise();
}
