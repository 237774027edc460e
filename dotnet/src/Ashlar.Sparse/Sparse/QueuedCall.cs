namespace NVMathNet.Sparse;

/// <summary>A native call that queues work and returns. It changes nothing if it fails.</summary>
internal interface IQueuedCall
{
    /// <summary>The stream that the work goes on.</summary>
    CudaStream Stream { get; }

    bool TouchesExposedMemory { get; }

    /// <summary>Makes the call, and gives its status.</summary>
    int Call();
}

/// <summary>The two ways to make such a call. Neither boxes it.</summary>
internal static class QueuedCall
{
    public static void Queue<TCall>(this TCall call)
        where TCall : struct, IQueuedCall
    {
        int status = call.Call();
        Errors.Check(Errors.ShouldRetry(status) ? call.Call() : status);
    }

    /// <summary>Queues the work, polls for a moment, and then yields.</summary>
    public static Task RunAsync<TCall>(this TCall call, CancellationToken ct)
        where TCall : struct, IQueuedCall
    {
        if (ct.IsCancellationRequested)
        {
            return Task.FromCanceled(ct);
        }

        call.Queue();
        CudaStream queue = call.Stream;
        if (queue.BecomesIdle())
        {
            return Task.CompletedTask;
        }

        if (!call.TouchesExposedMemory)
        {
            return Completion.After(queue, ct);
        }

        // The caller may use exposed memory, unseen, as soon as this returns.
        queue.Synchronize();
        return Task.CompletedTask;
    }
}
