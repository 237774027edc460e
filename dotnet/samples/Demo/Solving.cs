using System.Diagnostics;
using System.Numerics;

namespace Ashlar.Demo;

internal static class Solving
{
    /// <summary>Solves a problem of elasticity by conjugate gradients with multigrid.</summary>
    public static async Task WithRigidBodyModes(
        ISparseMatrix<double> a, double[] coordinates, DeviceBuffer<double> b, DeviceBuffer<double> x)
    {
        DenseView<double> modes = Multigrid.RigidBodyModes<double>(coordinates, 3);
        using DeviceBuffer<double> modeValues = modes.Buffer;
        var clock = Stopwatch.StartNew();
        using var multigrid = new Multigrid<double>(a, new() { NearNullSpace = modes });
        Console.WriteLine($"Solver     ConjugateGradient with multigrid on {multigrid.Levels} levels");
        using var solver = new IterativeSolver<double>(a, new() { Method = KrylovMethod.ConjugateGradient })
        {
            CustomPreconditioner = multigrid,
        };
        await Iterate(solver, b, x, clock);
    }

    /// <summary>Solves A x = b by iteration, or by factorising if that fails.</summary>
    public static async Task AnyWay<T>(CsrMatrix<T> a, DeviceBuffer<T> b)
        where T : unmanaged, INumberBase<T>
    {
        using DeviceBuffer<T> x = new(a.Cols), residual = new(a.Rows);
        try
        {
            Console.WriteLine("Solver     Gmres with Ilu0");
            var clock = Stopwatch.StartNew();
            using var solver =
                new IterativeSolver<T>(a, new() { Preconditioner = Preconditioner.Ilu0, MaxIterations = 3000 });
            if (await Iterate(solver, b, x, clock))
            {
                return;
            }
        }
        catch (ArgumentException error)
        {
            Console.WriteLine($"Result     {error.Message}");
        }

        Console.WriteLine("Solver     LU factors");
        using var direct = new SparseDirectSolver<T>(a);
        try
        {
            direct.Solve(b, x);
        }
        catch (InvalidOperationException error)
        {
            Console.WriteLine($"Result     {error.Message}");
            return;
        }

        SparseLinearAlgebra.SpMV(a, x, residual);
        VectorOps.Axpby(T.One, b, -T.One, residual);
        Console.WriteLine($"Residual   {VectorOps.Norm(residual) / VectorOps.Norm(b):0.0e0}");
    }

    /// <summary>Solves from the guess in x, with a line for each two powers of ten that the residual falls.</summary>
    private static async Task<bool> Iterate<T>(
        IterativeSolver<T> solver, DeviceBuffer<T> b, DeviceBuffer<T> x, Stopwatch sinceSetUp)
        where T : unmanaged, INumberBase<T>
    {
        SolveResult result = await solver.SolveAsync(b, x, new Printer());
        Console.WriteLine(
            $"Result     {result.Status} after {result.Iterations} iterations and "
                + $"{sinceSetUp.Elapsed.TotalMilliseconds:F0} ms");
        Console.WriteLine($"Residual   {result.RelativeResidual:0.0e0}");
        return result.Converged;
    }

    private sealed class Printer : IProgress<SolveResult>
    {
        private double _next = double.PositiveInfinity;

        public void Report(SolveResult value)
        {
            if (value.Status == SolveStatus.Running && value.RelativeResidual < _next)
            {
                Console.WriteLine($"           {value.RelativeResidual,7:0.0e0} after {value.Iterations} iterations");
                _next = value.RelativeResidual / 100;
            }
        }
    }
}
