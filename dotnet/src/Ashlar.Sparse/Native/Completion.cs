using System.Diagnostics;
using NVMathNet;

namespace Ashlar.Native;

/// <summary>
/// Turns queued work into tasks. Short work is polled for on the caller's thread. Longer work is watched by
/// one background thread, so that no thread of the pool is held up.
/// </summary>
internal static class Completion
{
    /// <summary>How long a caller polls before it yields.</summary>
    public const long PollMicroseconds = 50;

    /// <summary>Work that has been awaited this long is checked every millisecond, not continuously.</summary>
    private static readonly TimeSpan s_eagerness = TimeSpan.FromMilliseconds(20);

    private static readonly List<Waiter> s_arrivals = [];
    private static Thread? s_watcher;

    /// <summary>Completes when the work now queued on <paramref name="stream"/> has.</summary>
    public static Task After(CudaStream stream, CancellationToken ct)
    {
        using var marker = new CudaEvent(stream.Device, timed: false);
        marker.Record(stream);
        return After(marker.Native, ct);
    }

    /// <summary>Completes when an event is passed, even if it is disposed meanwhile.</summary>
    public static Task After(NativeHandle marker, CancellationToken ct)
    {
        var waiter = new Waiter(marker, ct);
        lock (s_arrivals)
        {
            s_arrivals.Add(waiter);
            if (s_watcher is null)
            {
                s_watcher = new Thread(Watch) { IsBackground = true, Name = "Ashlar completions" };
                s_watcher.UnsafeStart();
            }

            Monitor.Pulse(s_arrivals);
        }

        return waiter.Task;
    }

    public static unsafe bool IsPassed(nint marker, long microseconds)
    {
        int passed;
        Errors.Check(ashlar_event_poll(marker, microseconds, (nint)(&passed)));
        return passed != 0;
    }

    private static void Watch()
    {
        List<Waiter> waiting = [];
        long lastArrival = 0;
        while (true)
        {
            lock (s_arrivals)
            {
                if (s_arrivals.Count == 0
                    && (waiting.Count == 0 || Stopwatch.GetElapsedTime(lastArrival) > s_eagerness))
                {
                    Monitor.Wait(s_arrivals, waiting.Count == 0 ? Timeout.Infinite : 1);
                }

                lastArrival = s_arrivals.Count > 0 ? Stopwatch.GetTimestamp() : lastArrival;
                waiting.AddRange(s_arrivals);
                s_arrivals.Clear();
            }

            waiting.RemoveAll(static waiter => waiter.TryFinish());
            Thread.Yield();
        }
    }

    private sealed class Waiter : TaskCompletionSource
    {
        private readonly NativeHandle _marker;
        private readonly CancellationToken _ct;

        public Waiter(NativeHandle marker, CancellationToken ct)
            : base(TaskCreationOptions.RunContinuationsAsynchronously)
        {
            bool added = false;
            marker.DangerousAddRef(ref added);
            _marker = marker;
            _ct = ct;
        }

        public bool TryFinish()
        {
            try
            {
                if (IsPassed(_marker.DangerousGetHandle(), 0))
                {
                    SetResult();
                }
                else if (_ct.IsCancellationRequested)
                {
                    SetCanceled(_ct);
                }
                else
                {
                    return false;
                }
            }
            catch (Exception error)
            {
                SetException(error);
            }

            _marker.DangerousRelease();
            return true;
        }
    }
}
