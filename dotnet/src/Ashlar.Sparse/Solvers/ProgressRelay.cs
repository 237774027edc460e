using System.Diagnostics;
using System.Runtime.ExceptionServices;

namespace NVMathNet.Sparse;

/// <summary>
/// Gives a solve's reports to its handler in order, on a thread that holds none of the solve's locks. So the handler
/// may use the library, or wait for a thread that does.
/// </summary>
internal sealed class ProgressRelay
{
    /// <summary>The most reports that wait. Later ones are dropped, but never the last.</summary>
    private const int LongestBacklog = 1 << 16;

    /// <summary>How long a finished solve waits for one report to be handled. docs/solvers.md states it.</summary>
    private static readonly TimeSpan s_lastWait = TimeSpan.FromSeconds(3);

    /// <summary>The same once it has been cancelled.</summary>
    private static readonly TimeSpan s_cancelledWait = TimeSpan.FromMilliseconds(20);

    private readonly Queue<SolveResult> _backlog = new();
    private readonly IProgress<SolveResult> _progress;
    private readonly Action _onFailure;

    /// <summary>
    /// What a running solve may still spend on waiting. While that lasts, a handler that throws or cancels stops the
    /// solve at that very report.
    /// </summary>
    private TimeSpan _patience = TimeSpan.FromMilliseconds(250);
    private long _posted, _handled;
    private bool _isClosed, _isCancelled;

    /// <param name="progress">The handler.</param>
    /// <param name="onFailure">Is called if that throws.</param>
    public ProgressRelay(IProgress<SolveResult> progress, Action onFailure)
    {
        _progress = progress;
        _onFailure = onFailure;
        new Thread(Deliver) { IsBackground = true, Name = "Ashlar progress" }.Start();
    }

    /// <summary>What the handler threw. It gets no report after that.</summary>
    public ExceptionDispatchInfo? Failure { get; private set; }

    /// <summary>Passes a report on, and waits briefly for the handler.</summary>
    public void Post(SolveResult now)
    {
        lock (_backlog)
        {
            if (_backlog.Count >= LongestBacklog)
            {
                return;
            }

            Enqueue(now);
            while (IsBehind() && !_isCancelled && _patience > TimeSpan.Zero)
            {
                long start = Stopwatch.GetTimestamp();
                Monitor.Wait(_backlog, _patience + TimeSpan.FromMilliseconds(1));
                _patience -= Stopwatch.GetElapsedTime(start);
            }
        }
    }

    /// <summary>Drops the reports that the handler has not been given, and cuts any wait short.</summary>
    public void Cancel()
    {
        lock (_backlog)
        {
            _isCancelled = true;
            _posted -= _backlog.Count;
            _backlog.Clear();
            Monitor.PulseAll(_backlog);
        }
    }

    /// <summary>Passes any result on, and waits for as long as the handler keeps returning.</summary>
    public void Close(SolveResult? result)
    {
        lock (_backlog)
        {
            if (result is { } last)
            {
                Enqueue(last);
            }

            _isClosed = true;
            Monitor.PulseAll(_backlog);
            // Only a handled report or a cancellation wakes it.
            while (IsBehind() && Monitor.Wait(_backlog, _isCancelled ? s_cancelledWait : s_lastWait))
            {
            }
        }
    }

    private bool IsBehind() => _handled < _posted && Failure is null;

    private void Enqueue(SolveResult report)
    {
        if (!_isCancelled)
        {
            _backlog.Enqueue(report);
            _posted++;
            Monitor.PulseAll(_backlog);
        }
    }

    private void Deliver()
    {
        while (Take() is { } report)
        {
            ExceptionDispatchInfo? failure = null;
            try
            {
                _progress.Report(report);
            }
            catch (Exception error)
            {
                failure = ExceptionDispatchInfo.Capture(error);
                _onFailure();
            }

            lock (_backlog)
            {
                Failure = failure;
                _handled++;
                Monitor.PulseAll(_backlog);
            }
        }
    }

    private SolveResult? Take()
    {
        lock (_backlog)
        {
            while (Failure is null && _backlog.Count == 0 && !_isClosed)
            {
                Monitor.Wait(_backlog);
            }

            return Failure is null && _backlog.TryDequeue(out SolveResult report) ? report : null;
        }
    }
}
