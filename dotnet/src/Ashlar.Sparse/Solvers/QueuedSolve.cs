using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NVMathNet.Sparse;

/// <summary>Runs a solve that has its place in program order, on a thread of its own.</summary>
internal static unsafe class QueuedSolve
{
    /// <summary>Takes ownership of the native solve, and gives its task.</summary>
    /// <typeparam name="TResult">What the task gives.</typeparam>
    /// <param name="solve">The native handle.</param>
    /// <param name="columns">The number of right-hand sides.</param>
    /// <param name="select">Makes that from the result of each column.</param>
    /// <param name="mustFinish">Whether the task must be complete when it is returned.</param>
    /// <param name="progress">The handler, if there is one.</param>
    /// <param name="ct">Stops the solve.</param>
    public static Task<TResult> Start<TResult>(
        nint solve,
        long columns,
        Func<SolveResult[], TResult> select,
        bool mustFinish,
        IProgress<SolveResult>? progress,
        CancellationToken ct)
    {
        var completion = new TaskCompletionSource<TResult>(TaskCreationOptions.RunContinuationsAsynchronously);
        void Complete()
        {
            try
            {
                completion.SetResult(select(Run(solve, columns, progress, ct)));
            }
            catch (OperationCanceledException error) when (ct.IsCancellationRequested && error.CancellationToken == ct)
            {
                completion.SetCanceled(ct);
            }
            catch (Exception error)
            {
                completion.SetException(error);
            }
            finally
            {
                _ = ashlar_queued_solve_destroy(solve);
            }
        }

        // An operator's callback shares the locks of the solve around it, but only on its own thread.
        if (mustFinish || OperatorCallbacks.IsRunning)
        {
            Complete();
            return completion.Task;
        }

        try
        {
            new Thread(Complete) { IsBackground = true, Name = "Ashlar solve" }.Start();
        }
        catch
        {
            _ = ashlar_queued_solve_destroy(solve);
            throw;
        }

        return completion.Task;
    }

    private static SolveResult[] Run(nint solve, long columns, IProgress<SolveResult>? progress, CancellationToken ct)
    {
        var native = new AshlarSolveResult[columns];
        // A handle that has been destroyed meanwhile is only an error code.
        void Stop() => _ = ashlar_queued_solve_cancel(solve);
        ProgressRelay? relay = progress is null ? null : new(progress, Stop);
        using CancellationTokenRegistration registration = ct.Register(() =>
        {
            Stop();
            relay?.Cancel();
        });
        var context = GCHandle.Alloc(relay);
        delegate* unmanaged[Cdecl]<nint, AshlarSolveResult*, int> onProgress = relay is null ? null : &OnProgress;
        int status;
        fixed (AshlarSolveResult* output = native)
        {
            status = ashlar_queued_solve_run(solve, (nint)onProgress, (nint)context, (nint)output);
        }

        context.Free();
        SolveResult[] results = [.. native.Select(SolveResult.Of)];
        relay?.Close(status == ASHLAR_OK && columns > 0 ? Worst(results) : null);
        if (status == ASHLAR_ERROR_STOPPED)
        {
            Errors.ThrowCauseOfStop(relay?.Failure, ct);
        }

        Errors.Check(status);
        relay?.Failure?.Throw();
        return results;
    }

    /// <summary>The first that has not converged, or else the one with the most iterations.</summary>
    private static SolveResult Worst(SolveResult[] results) =>
        results.MaxBy(result => result.Converged ? result.Iterations : long.MaxValue);

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnProgress(nint context, AshlarSolveResult* now)
    {
        ((ProgressRelay)GCHandle.FromIntPtr(context).Target!).Post(SolveResult.Of(*now));
        return 0;
    }
}
