namespace NVMathNet.Tests;

/// <summary>Async solves beside handlers that use the library, throw and block. A hang fails by its deadline.</summary>
public sealed class ProgressTests : IDisposable
{
    private const int Size = 400;
    private static readonly TimeSpan s_deadline = TimeSpan.FromSeconds(60);

    private readonly CsrMatrix<double> _a = SolverTests.Chain(Size);
    private readonly DeviceBuffer<double> _b = DeviceBuffer.From<double>([.. Enumerable.Repeat(1.0, Size)]);
    private readonly IterativeSolver<double> _solver;

    public ProgressTests() => _solver = new(_a, new() { Method = KrylovMethod.ConjugateGradient });

    private static CancellationToken Ct => TestContext.Current.CancellationToken;

    public void Dispose()
    {
        _solver.Dispose();
        _b.Dispose();
        _a.Dispose();
    }

    [Fact]
    public async Task AHandlerMayReadWhatTheCallerIsWaitingToWrite()
    {
        using DeviceBuffer<double> s = new(Size), x = new(Size);
        List<SolveResult> reports = [];
        Task<SolveResult> solve = _solver.SolveAsync(
            _b,
            x,
            new Handler(now =>
            {
                reports.Add(now);
                _ = s.ToArray();
                _ = _solver.Explanation;
            }),
            Ct);
        await Task.Run(() => VectorOps.Axpby(1, x, 0, s), Ct).WaitAsync(s_deadline, Ct);
        SolveResult result = await solve.WaitAsync(s_deadline, Ct);
        Assert.Equal(Size / 2.0, s.ToArray()[0], 1e-4);
        Assert.Equal((0, result), (reports[0].Iterations, reports[^1]));
        Assert.Equal(reports.OrderBy(now => now.Iterations), reports);
    }

    [Fact]
    public async Task HandlersMayWaitForReadersOfXAndUseEachOthersSolves()
    {
        using var other = new IterativeSolver<double>(_a, new() { Method = KrylovMethod.Minres });
        using DeviceBuffer<double> x = new(Size), y = new(Size), z = new(Size);
        Task<SolveResult>? nested = null;
        double seen = 0;
        Task<SolveResult> first = _solver.SolveAsync(
            _b,
            x,
            new Handler(now =>
            {
                var dispatcher = new Thread(() => seen = x.ToArray()[0] + (0 * y.ToArray()[0]));
                dispatcher.Start();
                dispatcher.Join();
                nested ??= _solver.SolveAsync(_b, z, null, Ct);
                nested.Wait(Ct);
            }),
            Ct);
        Task<SolveResult> second = other.SolveAsync(_b, y, new Handler(now => x.ToArray()), Ct);
        SolveResult[] results = await Task.WhenAll(first, second).WaitAsync(s_deadline, Ct);
        Assert.All([.. results, await nested!], result => Assert.True(result.Converged));
        Assert.Equal(Size / 2.0, seen, 1e-4);
    }

    [Fact]
    public async Task AHandlerThatNeverReturnsHoldsUpNeitherTheSolveNorItsTask()
    {
        using DeviceBuffer<double> x = new(Size);
        var release = new TaskCompletionSource();
        Task<SolveResult> solve = _solver.SolveAsync(_b, x, new Handler(_ => release.Task.Wait(Ct)), Ct);
        Assert.True((await solve.WaitAsync(s_deadline, Ct)).Converged);
        release.SetResult();
    }

    [Theory]
    [InlineData(KrylovMethod.ConjugateGradient)]
    [InlineData(KrylovMethod.BiCgStab)]
    [InlineData(KrylovMethod.Gmres)]
    [InlineData(KrylovMethod.Minres)]
    [InlineData(KrylovMethod.FlexibleGmres)]
    public async Task AnEndlessSolveIsStoppedByItsTokenOrByItsHandler(KrylovMethod method)
    {
        using IterativeSolver<double> solver = Endless(method);
        using DeviceBuffer<double> x = new(Size);
        using var soon = new CancellationTokenSource(TimeSpan.FromMilliseconds(30));
        await Assert.ThrowsAnyAsync<OperationCanceledException>(
            () => solver.SolveAsync(_b, x, null, soon.Token).WaitAsync(s_deadline, Ct));
        var thrower = new Handler(now => ArgumentOutOfRangeException.ThrowIfGreaterThan(now.Iterations, 3));
        await Assert.ThrowsAsync<ArgumentOutOfRangeException>(
            () => solver.SolveAsync(_b, x, thrower, Ct).WaitAsync(s_deadline, Ct));
        Assert.Equal(new double[Size], x.ToArray());
    }

    [Fact]
    public async Task ABusySolverQueuesCallsInProgramOrder()
    {
        var gate = new TaskCompletionSource();
        using LinearOperator<double> held = LinearOperator.Create<double>(Size, Size, (r, z) =>
        {
            gate.Task.Wait(Ct);
            VectorOps.Axpby(1, r, 0, z);
        });
        _solver.CustomPreconditioner = held;
        using DeviceBuffer<double> x = new(Size), y = new(Size), z = new(Size);
        using var abandon = new CancellationTokenSource();
        Task<SolveResult> first = _solver.SolveAsync(_b, x, null, Ct);
        Task<SolveResult> abandoned = _solver.SolveAsync(_b, z, null, abandon.Token);
        Task<SolveResult> second = _solver.SolveAsync(x, y, null, Ct);
        Task<SolveResult> third = _solver.SolveAsync(x, y, null, Ct);
        await abandon.CancelAsync();
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => abandoned.WaitAsync(s_deadline, Ct));
        Assert.Equal(new double[Size], z.ToArray());
        Assert.False(first.IsCompleted);

        gate.SetResult();
        VectorOps.Fill(x, 0);
        Assert.Equal(1, y.ToArray()[0] / (Size * (Size + 1.0) * (Size + 2) / 24), 1e-6);
        Assert.Equal(0, (await third.WaitAsync(s_deadline, Ct)).Iterations);
        Assert.True((await first).Converged && (await second).Iterations > 0);
    }

    [Fact]
    public async Task ManySolvesWithUnrulyHandlersAllEnd()
    {
        DeviceBuffer<double>[] buffers = [.. Enumerable.Range(0, 4).Select(_ => new DeviceBuffer<double>(Size))];
        using var other = new IterativeSolver<double>(_a, new() { Method = KrylovMethod.Minres });
        async Task Run(int number)
        {
            using var source = new CancellationTokenSource();
            DeviceBuffer<double> x = buffers[number % 4], stranger = buffers[number / 4 % 4];
            Action[] antics =
            [
                () => stranger.ToArray(),
                () => VectorOps.Fill(stranger, 0),
                () => throw new FormatException(),
                source.Cancel,
                () => other.Solve(_b, stranger),
                _solver.Refresh,
            ];
            var handler = new Handler(now => (now.Iterations == 0 ? antics[number % antics.Length] : null)?.Invoke());
            IterativeSolver<double> solver = number % 5 < 3 ? _solver : other;
            Exception? error = await Record.ExceptionAsync(async () =>
                Assert.True((await solver.SolveAsync(_b, x, handler, source.Token)).Converged));
            Assert.True(error is null or FormatException or OperationCanceledException, error?.ToString());
        }

        await Task.WhenAll(Enumerable.Range(0, 30).Select(number => Task.Run(() => Run(number), Ct)))
            .WaitAsync(s_deadline, Ct);
    }

    private IterativeSolver<double> Endless(KrylovMethod method)
    {
        // Division by 3 keeps the residual from ever being exactly zero.
        VectorOps.Scale(1 / 3.0, _b);
        return new(_a, new() { Method = method, Tolerance = 0, MaxIterations = int.MaxValue, Restart = 1 });
    }
}
