using NVMathNet.Distributed;
using NVMathNet.Interop;

namespace NVMathNet.Tests;

/// <summary>
/// These run in a world of one, and tests/mpi/run starts them on several ranks. The matrix is a chain of springs, held
/// at one end. The first of several ranks owns nothing.
/// </summary>
public sealed class DistributedTests : IDisposable
{
    private const int Nodes = 5000;

    private static readonly IterativeSolverOptions s_cg = new() { Method = KrylovMethod.ConjugateGradient };

    private readonly Communicator _world = Communicator.World();

    private bool IsLast => _world.Rank == _world.Size - 1;

    private int First => Start(_world.Rank);

    private int Count => Start(_world.Rank + 1) - First;

    public void Dispose() => _world.Dispose();

    [Fact]
    public void RowsOfBlocksMultiplyAcrossRanks()
    {
        long next = (_world.Rank + 1) % _world.Size;
        using var a = new DistributedMatrix<float>(_world, [0, 1], [next], [1, 2, 3, 4], blockDim: 2);
        Assert.Equal((2, 2, 2 * _world.Size, 2 * _world.Rank), (a.Rows, a.Cols, a.GlobalRows, a.FirstRow));
        using var x = DeviceBuffer.From<float>([_world.Rank, 10]);
        using var y = new DeviceBuffer<float>(2);
        a.Apply(x, y);
        Assert.Equal([next + 20, (3 * next) + 40], y.ToArray());
        a.SetValues([0, 0, 1, 0]);
        a.Apply(x, y);
        Assert.Equal([0, next], y.ToArray());
    }

    [Fact]
    public void MultigridSolvesAndFindsTheLowestMode()
    {
        using DistributedMatrix<double> a = Chain();
        using var multigrid = new Multigrid<double>(a);
        using var solver = new IterativeSolver<double>(a, s_cg) { CustomPreconditioner = multigrid };
        AssertSolves(solver);

        using EigenResult<double> modes = SparseEigen.Lowest(a, 2, options: new() { Tolerance = 1e-5 });
        Assert.True(modes.Converged, modes.Description);
        Assert.Equal(Count, modes.Vectors.Rows);
        Assert.Equal(1, modes.Values[1] / Math.Pow(2 * Math.Sin(1.5 * Math.PI / ((2 * Nodes) + 1)), 2), 1e-6);
    }

    [Fact]
    public void AnExceptionOnOneRankIsThrownOnAll()
    {
        var badIndex = Assert.Throws<ArgumentException>(
            () => DistributedMatrix.FromTriplets<double>(_world, 1, [IsLast ? 99 : 0], [0], [1]));
        Assert.Contains("rowIndices[0] is 99", badIndex.Message, StringComparison.Ordinal);
        Assert.Equal(!IsLast, badIndex.Message.StartsWith($"on rank {_world.Size - 1}:", StringComparison.Ordinal));
        Assert.Throws<ArgumentException>(
            () => DistributedMatrix.FromTriplets<double>(_world, 1, [0], new long[IsLast ? 2 : 1], [1]));

        using DistributedMatrix<double> a = Chain();
        Assert.Throws<ArgumentOutOfRangeException>(
            () => new Multigrid<double>(a, new() { BlockSize = IsLast ? 0 : 1 }));
        using var solver = new IterativeSolver<double>(a, s_cg with { Preconditioner = Preconditioner.Multigrid });
        Assert.Throws<ArgumentException>(() => solver.Solve(new double[IsLast ? 1 : Count], new double[Count]));
        if (_world.Size > 1)
        {
            var whole = Assert.Throws<ArgumentException>(() => solver.Solve(new double[Nodes], new double[Nodes]));
            Assert.Contains("this rank's part has", whole.Message, StringComparison.Ordinal);
        }

        using var x = new DeviceBuffer<double>(Math.Max(Count, 1));
        using var y = new DeviceBuffer<double>(x.Length);
        Assert.ThrowsAny<ArgumentException>(() => a.Apply(IsLast ? null! : x, y));
        AssertSolves(solver);
    }

    [Fact]
    public void NoMemoryOnOneRankIsThrownOnAll()
    {
        using (CountingManager? empty = IsLast ? new CountingManager { Room = 0 } : null)
        {
            Exception? error = Record.Exception(Chain);
            Assert.True(error is CudaException or OutOfMemoryException, error?.ToString());
        }

        Chain().Dispose();
    }

    [Fact]
    public async Task ACancellationOnOneRankCancelsAll()
    {
        using DistributedMatrix<double> a = Chain();
        using var solver = new IterativeSolver<double>(a, s_cg with { Tolerance = 0, MaxIterations = int.MaxValue });
        using var b = Support.Filled(Math.Max(Count, 1), 1);
        using var x = new DeviceBuffer<double>(b.Length);
        using var source = new CancellationTokenSource();
        CancellationToken ct = IsLast ? source.Token : default;
        var cancel = new Reporter(source.Cancel);
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => solver.SolveAsync(b, x, cancel, ct));

        // The token is now cancelled from the start.
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => solver.SolveAsync(b, x, null, ct));
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => SparseEigen.LowestAsync(a, 1, ct: ct));
        Assert.All(x.ToArray(), value => Assert.Equal(0, value));
    }

    [Fact]
    public async Task AQueuedSolveKeepsItsPlaceAmongTheRanksCalls()
    {
        using DistributedMatrix<double> a = Chain();
        using var solver = new IterativeSolver<double>(a, s_cg with { Preconditioner = Preconditioner.Multigrid });
        using var b = Support.Filled(Math.Max(Count, 1), 1);
        using var x = new DeviceBuffer<double>(b.Length);
        using var y = new DeviceBuffer<double>(b.Length);
        Task<SolveResult> solving = solver.SolveAsync(b, x);
        a.Apply(x, y);
        Assert.True((await solving).Converged);
        Assert.All(y.ToArray().Take(Count), value => Assert.Equal(1, value, 1e-5));
    }

    private int Start(int rank) => _world.Size == 1 ? rank * Nodes : Nodes * Math.Max(rank - 1, 0) / (_world.Size - 1);

    /// <summary>Each rank gives every so many springs, wherever they belong.</summary>
    private DistributedMatrix<double> Chain()
    {
        var triplets = (
            from node in Enumerable.Range(0, Nodes)
            where node % _world.Size == _world.Rank
            from corner in Enumerable.Range(0, node == 0 ? 1 : 4)
            select (Row: node - (corner / 2L), Column: node - (corner % 2L), Value: corner % 3 == 0 ? 1.0 : -1))
            .ToArray();
        return DistributedMatrix.FromTriplets<double>(
            _world,
            Count,
            [.. triplets.Select(triplet => triplet.Row)],
            [.. triplets.Select(triplet => triplet.Column)],
            [.. triplets.Select(triplet => triplet.Value)]);
    }

    /// <summary>A unit force on the last node stretches every spring by one.</summary>
    private void AssertSolves(IterativeSolver<double> solver)
    {
        double[] b = [.. Enumerable.Range(First, Count).Select(node => node == Nodes - 1 ? 1.0 : 0)];
        double[] x = new double[Count];
        SolveResult result = solver.Solve(b, x);
        Assert.True(result.Converged && result.Iterations < 25, solver.Explanation);
        Assert.All(x, (value, place) => Assert.Equal(First + place + 1, value, 1e-3));
    }

    private sealed class Reporter(Action action) : IProgress<SolveResult>
    {
        public void Report(SolveResult value) => action();
    }
}
