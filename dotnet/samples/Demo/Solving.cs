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
        Print(await solver.SolveAsync(b, x, new Printer()), clock);
    }

    /// <summary>Solves A x = b in whichever way suits the matrix.</summary>
    public static async Task AnyWay<T>(CsrMatrix<T> a, DeviceBuffer<T> b)
        where T : unmanaged, INumberBase<T>
    {
        using DeviceBuffer<T> x = new(a.Cols);
        var clock = Stopwatch.StartNew();
        try
        {
            SolveReport report = await SparseLinearAlgebra.SolveAsync(a, b, x);
            Console.WriteLine($"Solver     {report.Description}");
            Print(report.Result, clock);
        }
        catch (InvalidOperationException error)
        {
            Console.WriteLine($"Result     {error.Message}");
        }
    }

    private static void Print(SolveResult result, Stopwatch sinceSetUp)
    {
        Console.WriteLine(
            $"Result     {result.Status} after {result.Iterations} iterations and "
                + $"{sinceSetUp.Elapsed.TotalMilliseconds:F0} ms");
        Console.WriteLine($"Residual   {result.RelativeResidual:0.0e0}");
    }

    /// <summary>Writes a line for each two powers of ten that the residual falls.</summary>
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
