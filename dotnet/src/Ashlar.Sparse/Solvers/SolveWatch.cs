using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NVMathNet.Sparse;

/// <summary>Passes the reports of one long call to a handler, and stops it if that throws or is cancelled.</summary>
internal sealed unsafe class SolveWatch
{
    private readonly ProgressRelay? _relay;
    private readonly CancellationToken _ct;

    private SolveWatch(IProgress<SolveResult>? progress, CancellationToken ct)
    {
        _relay = progress is null ? null : new(progress, onFailure: () => { });
        _ct = ct;
    }

    /// <summary>An export that takes a callback and its context, and writes a result.</summary>
    public delegate int Export(nint callback, nint context, nint result);

    /// <summary>Runs an export on this thread. With no handler and no token, it gets no callback.</summary>
    public static SolveResult Run(Export export, IProgress<SolveResult>? progress, CancellationToken ct)
    {
        ct.ThrowIfCancellationRequested();
        var watch = new SolveWatch(progress, ct);
        delegate* unmanaged[Cdecl]<nint, AshlarSolveResult*, int> onProgress = &OnProgress;
        nint callback = progress is null && !ct.CanBeCanceled ? 0 : (nint)onProgress;
        using CancellationTokenRegistration registration = ct.Register(() => watch._relay?.Cancel());
        GCHandle context = GCHandle.Alloc(watch);
        SolveResult? last = null;
        try
        {
            last = SolveResult.Of(Errors.Get<AshlarSolveResult>(result =>
            {
                int status = export(callback, GCHandle.ToIntPtr(context), result);
                if (status == ASHLAR_ERROR_STOPPED)
                {
                    Errors.ThrowCauseOfStop(watch._relay?.Failure, ct);
                }

                return status;
            }));
        }
        finally
        {
            context.Free();
            watch._relay?.Close(last);
        }

        watch._relay?.Failure?.Throw();
        return last.Value;
    }

    /// <summary>Runs work on a thread of its own, unless an operator's callback has started it.</summary>
    public static Task<TResult> Start<TResult>(Func<TResult> work, CancellationToken ct) =>
        // Such a callback shares the locks of the call around it, but only on its own thread.
        OperatorCallbacks.IsRunning
            ? Task.FromResult(work())
            : Task.Factory.StartNew(work, ct, TaskCreationOptions.LongRunning, TaskScheduler.Default);

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnProgress(nint context, AshlarSolveResult* now)
    {
        var watch = (SolveWatch)GCHandle.FromIntPtr(context).Target!;
        watch._relay?.Post(SolveResult.Of(*now));
        return watch._relay?.Failure is not null || watch._ct.IsCancellationRequested ? 1 : 0;
    }
}
