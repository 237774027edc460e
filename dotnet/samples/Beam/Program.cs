// Bends a beam under its own weight, with no rank seeing the whole of it. Start it with: mpiexec -n 4 dotnet Beam.dll
using System.Diagnostics;
using Ashlar.Beam;
using NVMathNet;
using NVMathNet.Distributed;
using NVMathNet.Sparse;

int across = 12;
if (args.Length > 0 && !(int.TryParse(args[0], out across) && across > 0))
{
    Console.Error.WriteLine("usage: Beam [ELEMENTS-ACROSS]");
    return 2;
}

using Communicator world = Communicator.World();
var beam = new SteelBeam(across);

// A rank owns some nodes, and assembles some elements. Those at its ends add to its neighbours' rows too.
IEnumerable<long> Share(long count)
{
    for (long item = count * world.Rank / world.Size; item < count * (world.Rank + 1) / world.Size; item++)
    {
        yield return item;
    }
}

long[] nodes = [.. Share(beam.Nodes)];
(long[] rows, long[] columns, double[] blocks) = beam.Triplets(Share(beam.Elements));
using DistributedMatrix<double> stiffness =
    DistributedMatrix.FromTriplets<double>(world, nodes.Length, rows, columns, blocks, blockDim: 3);

var clock = Stopwatch.StartNew();
DenseView<double> modes = Multigrid.RigidBodyModes<double>([.. nodes.SelectMany(beam.Position)], dimensions: 3);
using var multigrid = new Multigrid<double>(stiffness, new() { NearNullSpace = modes });
using var solver = new IterativeSolver<double>(stiffness, new() { Method = KrylovMethod.ConjugateGradient });
solver.CustomPreconditioner = multigrid;
double[] weights = [.. nodes.SelectMany(beam.Weight)];
double[] displacements = new double[weights.Length];
SolveResult result = solver.Solve(weights, displacements);

// The last rank has the tip.
if (world.Rank == world.Size - 1)
{
    Console.WriteLine($"{stiffness.GlobalRows} unknowns on {world.Size} rank(s). The last has {stiffness.Rows}, on "
        + $"{CudaDevice.GetCurrent().Name}.");
    Console.WriteLine(multigrid.Description);
    Console.WriteLine($"{solver.Explanation} With the set-up, that took {clock.ElapsedMilliseconds} ms.");
    double sag = -displacements[^1];
    Console.WriteLine($"The tip sinks by {1e3 * sag:F4} mm. Beam theory gives {1e3 * SteelBeam.TheoreticalSag:F4} mm.");
}

return result.Converged ? 0 : 1;
