package StandardCars "Quarter cars made of the standard library's parts"
  import Modelica.Mechanics.Translational;

  partial model Frame "All but the damper"
    input Real road(unit="m"), force(unit="N");
    output Real bodyAcceleration(unit="m/s2") = body.a, bodyPosition(unit="m") = body.s;
    output Real bodyVelocity(unit="m/s") = body.v, wheelVelocity(unit="m/s") = wheel.v;
    output Real wheelPosition(unit="m") = wheel.s;
    output Real travel(unit="m") = spring.s_rel, tireDeflection(unit="m") = tire.s_rel;
    Translational.Components.Mass body(m=365, s(fixed=true), v(fixed=true));
    Translational.Components.Mass wheel(m=43, s(fixed=true), v(fixed=true));
    Translational.Components.Spring spring(c=24000), tire(c=350000);
    Translational.Sources.Position ground(exact=true);
    Translational.Sources.Force2 actuator;
  equation
    ground.s_ref = road;
    actuator.f = force;
    connect(ground.flange, tire.flange_a);
    connect(tire.flange_b, wheel.flange_a);
    connect(wheel.flange_b, spring.flange_a);
    connect(spring.flange_b, body.flange_a);
    connect(actuator.flange_b, body.flange_a);
    connect(actuator.flange_a, wheel.flange_b);
  end Frame;

  model Plain
    extends Frame;
    Translational.Components.Damper damper(d=2100);
  equation
    connect(wheel.flange_b, damper.flange_a);
    connect(damper.flange_b, body.flange_a);
  end Plain;

  model Tabled "The damper's force is the sum of four tables, each named in another way"
    extends Frame;
    parameter String file = "curves/third.txt";
    Modelica.Blocks.Tables.CombiTable1Ds tables[4](
      each table=[-1, -300; 1, 300], tableOnFile={false, true, true, true}, each tableName="curve",
      fileName={"NoName", Modelica.Utilities.Files.loadResource("modelica://StandardCars/curves/second.txt"), file,
        "../fourth.txt"});
    Translational.Sources.Force2 damper;
  equation
    tables.u = fill(wheel.v - body.v, 4);
    damper.f = sum(tables.y[1]);
    connect(damper.flange_b, body.flange_a);
    connect(damper.flange_a, wheel.flange_b);
  end Tabled;
  annotation(uses(Modelica(version="4.0.0")));
end StandardCars;
