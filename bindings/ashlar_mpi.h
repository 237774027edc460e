/* Lets Ashlar use any MPI. It is compiled against your own mpi.h, so that MPI needs no standard ABI.
 *
 * From C or C++, include it and call ashlar_communicator_from_mpi.
 *
 * For C# or Rust, make a library of it, and name that in the variable ASHLAR_MPI_LIBRARY:
 *
 *     mpicc -shared -fPIC -DASHLAR_MPI_LIBRARY -x c ashlar_mpi.h -o libashlar_mpi.so
 */
#ifndef ASHLAR_MPI_H
#define ASHLAR_MPI_H

#include <mpi.h>
#include <stdint.h>

/* Communicators and requests travel as integers. Each function gives MPI's error code. A rank or a tag of -1 stands
 * for any. */
typedef struct AshlarMpi {
  uint64_t struct_size;
  int (*state)(int* is_initialized, int* is_finalized);
  int (*initialize)(void);
  int (*finalize)(void);
  int (*world)(intptr_t* communicator);
  /* The copy returns its errors. */
  int (*duplicate)(intptr_t communicator, intptr_t* copy);
  int (*split_by_host)(intptr_t communicator, intptr_t* host);
  int (*place)(intptr_t communicator, int* rank, int* size);
  int (*release)(intptr_t communicator);
  int (*send)(const void* data, int bytes, int rank, int tag, intptr_t communicator, intptr_t* request);
  int (*receive)(void* data, int bytes, int rank, int tag, intptr_t communicator, intptr_t* request);
  /* For a receive that is done it gives the bytes too, unless that pointer is null. */
  int (*test)(intptr_t* request, int* is_done, int* bytes);
  int (*cancel)(intptr_t* request);
  /* It leaves both outputs alone if no such message has arrived. */
  int (*probe)(int rank, int tag, intptr_t communicator, int* found_tag, int* bytes);
} AshlarMpi;

static inline int ashlar_mpi_state(int* is_initialized, int* is_finalized) {
  const int code = MPI_Initialized(is_initialized);
  return code ? code : MPI_Finalized(is_finalized);
}

static inline int ashlar_mpi_initialize(void) {
  int provided;
  return MPI_Init_thread(0, 0, MPI_THREAD_SERIALIZED, &provided);
}

static inline int ashlar_mpi_finalize(void) { return MPI_Finalize(); }

static inline int ashlar_mpi_world(intptr_t* communicator) {
  *communicator = (intptr_t)MPI_COMM_WORLD;
  return MPI_SUCCESS;
}

static inline int ashlar_mpi_duplicate(intptr_t communicator, intptr_t* copy) {
  MPI_Comm made = MPI_COMM_NULL;
  const int code = MPI_Comm_dup((MPI_Comm)communicator, &made);
  *copy = (intptr_t)made;
  return code ? code : MPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN);
}

static inline int ashlar_mpi_split_by_host(intptr_t communicator, intptr_t* host) {
  MPI_Comm made = MPI_COMM_NULL;
  const int code = MPI_Comm_split_type((MPI_Comm)communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made);
  *host = (intptr_t)made;
  return code;
}

static inline int ashlar_mpi_place(intptr_t communicator, int* rank, int* size) {
  const int code = MPI_Comm_rank((MPI_Comm)communicator, rank);
  return code ? code : MPI_Comm_size((MPI_Comm)communicator, size);
}

static inline int ashlar_mpi_release(intptr_t communicator) {
  MPI_Comm own = (MPI_Comm)communicator;
  return MPI_Comm_free(&own);
}

static inline int ashlar_mpi_send(const void* data, int bytes, int rank, int tag, intptr_t communicator,
                                  intptr_t* request) {
  MPI_Request made = MPI_REQUEST_NULL;
  const int code = MPI_Isend(data, bytes, MPI_BYTE, rank, tag, (MPI_Comm)communicator, &made);
  *request = (intptr_t)made;
  return code;
}

static inline int ashlar_mpi_receive(void* data, int bytes, int rank, int tag, intptr_t communicator,
                                     intptr_t* request) {
  MPI_Request made = MPI_REQUEST_NULL;
  const int source = rank < 0 ? MPI_ANY_SOURCE : rank;
  const int code = MPI_Irecv(data, bytes, MPI_BYTE, source, tag, (MPI_Comm)communicator, &made);
  *request = (intptr_t)made;
  return code;
}

static inline int ashlar_mpi_test(intptr_t* request, int* is_done, int* bytes) {
  MPI_Request own = (MPI_Request)*request;
  MPI_Status status;
  const int code = MPI_Test(&own, is_done, &status);
  *request = (intptr_t)own;
  return code || !*is_done || !bytes ? code : MPI_Get_count(&status, MPI_BYTE, bytes);
}

static inline int ashlar_mpi_cancel(intptr_t* request) {
  MPI_Request own = (MPI_Request)*request;
  return MPI_Cancel(&own);
}

static inline int ashlar_mpi_probe(int rank, int tag, intptr_t communicator, int* found_tag, int* bytes) {
  MPI_Status status;
  int is_found = 0;
  const int source = rank < 0 ? MPI_ANY_SOURCE : rank;
  const int code = MPI_Iprobe(source, tag < 0 ? MPI_ANY_TAG : tag, (MPI_Comm)communicator, &is_found, &status);
  if (code || !is_found) return code;
  *found_tag = status.MPI_TAG;
  return MPI_Get_count(&status, MPI_BYTE, bytes);
}

static inline const AshlarMpi* ashlar_mpi_table(void) {
  static const AshlarMpi table = {
      sizeof(AshlarMpi),    ashlar_mpi_state,         ashlar_mpi_initialize, ashlar_mpi_finalize, ashlar_mpi_world,
      ashlar_mpi_duplicate, ashlar_mpi_split_by_host, ashlar_mpi_place,      ashlar_mpi_release,  ashlar_mpi_send,
      ashlar_mpi_receive,   ashlar_mpi_test,          ashlar_mpi_cancel,     ashlar_mpi_probe,
  };
  return &table;
}

#ifdef ASHLAR_MPI_LIBRARY
const AshlarMpi* ashlar_mpi(void) { return ashlar_mpi_table(); }
#else
#include "ashlar.h"

/* Gives the ranks of a communicator, which talk on a copy of it. You initialise and finalise MPI. */
static inline int32_t ashlar_communicator_from_mpi(MPI_Comm ranks, AshlarCommunicator** communicator) {
  const intptr_t handle = ranks == MPI_COMM_NULL ? 0 : (intptr_t)ranks;
  return ashlar_communicator_from_table(ashlar_mpi_table(), handle, communicator);
}
#endif

#endif
